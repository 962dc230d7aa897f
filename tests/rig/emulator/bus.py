"""Makes EventBridge's rules invoke functions, with the events of S3 and Step Functions."""

import itertools
import json
import uuid
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Any
from unittest.mock import patch

from moto.awslambda.models import LambdaFunction
from moto.awslambda.utils import get_backend
from moto.events.models import Rule, events_backends
from moto.stepfunctions.parser.backend.execution import BaseExecutionWorkerCommunication

from rig import Json
from rig.emulator.backlog import Backlog


def patch_moto(backlog: Backlog) -> None:
    _deliver_to_functions(backlog)
    _tell_of_executions(backlog)


def _deliver_to_functions(backlog: Backlog) -> None:
    sequence = itertools.count(1)

    def send(rule: Rule, motos: Any, transform_input: bool = True) -> None:
        event = {**motos, "time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}
        event.pop("ingestion-time", None)
        if event["source"] == "aws.s3":
            event = _as_s3_sends_it(event, next(sequence))
        if rule.state != "ENABLED" or not rule.event_pattern.matches_event(event):  # type: ignore[arg-type]
            return
        for target in rule.targets:
            function = get_backend(rule.account_id, rule.region_name).get_function(target["Arn"])
            if _admits(function, rule):
                backlog.add(function, _payload(target, event))

    patch.object(Rule, "send_to_targets", send).start()


def _as_s3_sends_it(event: Json, number: int) -> Json:
    """moto gives every event one id and sequencer, and misspells `etag`."""
    entry = event["detail"]["object"] | {"sequencer": f"{number:018X}"}
    entry["etag"] = entry.pop("eTag")
    if entry["version-id"] == "null":
        del entry["version-id"]
    return event | {"id": str(uuid.uuid4()), "detail": event["detail"] | {"object": entry}}


def _admits(function: LambdaFunction, rule: Rule) -> bool:
    return any(
        statement["Principal"] == {"Service": "events.amazonaws.com"}
        and fnmatchcase(rule.arn, statement["Condition"]["ArnLike"]["AWS:SourceArn"])
        for statement in function.policy.statements
    )


def _payload(target: Json, event: Json) -> object:
    template = target["InputTransformer"]["InputTemplate"]
    return json.loads(template.replace("<aws.events.event.json>", json.dumps(event)))


def _tell_of_executions(backlog: Backlog) -> None:
    terminated = BaseExecutionWorkerCommunication.terminated

    def tell(worker: Any) -> None:
        with backlog.busy():
            terminated(worker)
            execution = worker.execution
            detail = {
                "executionArn": execution.exec_arn,
                "stateMachineArn": execution.state_machine.arn,
                "name": execution.name,
                "status": execution.exec_status.name,
                "input": json.dumps(execution.input_data),
            }
            entry = {
                "Source": "aws.states",
                "DetailType": "Step Functions Execution Status Change",
                "Resources": [execution.exec_arn],
                "Detail": json.dumps(detail),
            }
            events_backends[execution.account_id][execution.region_name].put_events([entry])

    patch.object(BaseExecutionWorkerCommunication, "terminated", tell).start()
