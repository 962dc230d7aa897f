"""A deployed stack, as its user sees it."""

import json
import re
import time
import urllib.request
from pathlib import Path
from typing import Any

from rig import Json, aws, settings
from rig.emulator import backlog

STAGES = ("schedule", "extract", "transform", "load", "finish")
FUNCTIONS = ("api", *STAGES)


class FunctionError(Exception):
    def __init__(self, reply: Json) -> None:
        super().__init__(f"{reply['errorType']}: {reply['errorMessage']}")


class Stack:
    def __init__(self, name: str) -> None:
        self.name = name
        cloudformation = aws.client("cloudformation")
        [stack] = cloudformation.describe_stacks(StackName=name)["Stacks"]
        resources = cloudformation.describe_stack_resources(StackName=name)["StackResources"]
        self.outputs: dict[str, str] = {
            output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]
        }
        self._ids: dict[str, str] = {
            resource["LogicalResourceId"]: resource.get("PhysicalResourceId")
            for resource in resources
            if "LogicalResourceId" in resource
        }

    def function_name(self, function: str) -> str:
        return self._ids[f"{function.capitalize()}Function"]

    def role_name(self, function: str) -> str:
        return self._ids[f"{function.capitalize()}Role"]

    def invoke(self, function: str, event: Json) -> Any:
        response = aws.client("lambda").invoke(
            FunctionName=self.function_name(function), Payload=json.dumps(event)
        )
        reply = json.load(response["Payload"])
        if "FunctionError" in response:
            raise FunctionError(reply)
        return reply

    def send(self, event: Json, role: str | None = None) -> None:
        """Invokes `schedule` asynchronously."""
        aws.client("lambda", role).invoke(
            FunctionName=self.function_name("schedule"),
            InvocationType="Event",
            Payload=json.dumps(event),
        )

    def settle(self) -> None:
        """Waits until no execution is running, and no invocation is left that could start one."""
        deadline = time.monotonic() + settings.PATIENCE_SECONDS
        while time.monotonic() < deadline:
            before = self._executions()
            wait_for_deliveries()
            if "RUNNING" not in before.values() and self._executions() == before:
                return
            time.sleep(0.1)
        raise TimeoutError(f"{self.name} is still busy")

    def let_a_minute_pass(self, space: str) -> None:
        """For so long, an execution that does not exist may be one that has yet to appear."""
        table, dynamodb = {"TableName": self.outputs["Table"]}, aws.client("dynamodb")
        runs = {"KeyConditionExpression": "pk = :runs"}
        values = {"ExpressionAttributeValues": {":runs": {"S": f"{space}#runs"}}}
        [run] = dynamodb.query(**table, **runs, **values)["Items"]
        earlier = time.strftime('"claimed_at":"%FT%TZ"', time.gmtime(time.time() - 61))
        run["body"]["S"] = re.sub('"claimed_at":"[^"]*"', earlier, run["body"]["S"])
        dynamodb.put_item(**table, Item=run)

    def admin_token(self) -> str:
        secret = self.outputs["AdminTokenSecret"]
        return str(aws.client("secretsmanager").get_secret_value(SecretId=secret)["SecretString"])

    def put_secret(self, path: str, value: str) -> None:
        name = f"{self.outputs['SecretsPrefix']}/{path}"
        aws.client("secretsmanager").create_secret(Name=name, SecretString=value)

    def staged_keys(self) -> set[str]:
        listing = aws.client("s3").list_objects_v2(Bucket=self.outputs["Bucket"], Prefix="staged/")
        return {entry["Key"] for entry in listing.get("Contents", [])}

    def execution_names(self) -> set[str]:
        return set(self._executions())

    def _executions(self) -> dict[str, str]:
        pages = aws.client("stepfunctions").get_paginator("list_executions")
        listing = pages.paginate(stateMachineArn=self.outputs["StateMachine"]).search("executions")
        return {execution["name"]: execution["status"] for execution in listing}


def wait_for_deliveries() -> None:
    """Returns once every asynchronous invocation has succeeded or been given up."""
    urllib.request.urlopen(aws.endpoint() + backlog.PATH).close()


class Logs:
    """What a stack's functions have printed, and been denied, since this object was made."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._folder = Path(settings.required("WEIR_TEST_LOGS"))
        self._seen = {path: path.stat().st_size for path in self._folder.iterdir()}

    def of(self, function: str) -> list[str]:
        return self._new_lines(self._stack.function_name(function))

    def denials(self) -> list[str]:
        return self._new_lines("denied")

    def _new_lines(self, name: str) -> list[str]:
        path = self._folder / f"{name}.log"
        written = path.read_bytes() if path.exists() else b""
        return written[self._seen.get(path, 0) :].decode().splitlines()
