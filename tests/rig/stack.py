"""A deployed stack, as its user sees it."""

import json
from pathlib import Path
from typing import Any

from rig import Json, aws, settings

FUNCTIONS = ("schedule", "extract", "transform", "load", "finish")


class FunctionError(Exception):
    def __init__(self, reply: Json) -> None:
        super().__init__(f"{reply['errorType']}: {reply['errorMessage']}")


class Stack:
    def __init__(self, name: str) -> None:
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

    def put_secret(self, path: str, value: str) -> None:
        name = f"{self.outputs['SecretsPrefix']}/{path}"
        aws.client("secretsmanager").create_secret(Name=name, SecretString=value)

    def staged_keys(self) -> set[str]:
        listing = aws.client("s3").list_objects_v2(Bucket=self.outputs["Bucket"], Prefix="staged/")
        return {entry["Key"] for entry in listing.get("Contents", [])}

    def execution_names(self) -> set[str]:
        machine = self.outputs["StateMachine"]
        listing = aws.client("stepfunctions").list_executions(stateMachineArn=machine)
        return {execution["name"] for execution in listing["executions"]}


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
