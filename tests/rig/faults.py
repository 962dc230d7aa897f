"""Makes the emulator kill a function, deliver its invocations twice, or refuse its calls."""

import json
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager

from rig import Json, aws
from rig.emulator.faults import PATH
from rig.stack import Stack


def _order(order: Json) -> Json:
    with urllib.request.urlopen(aws.endpoint() + PATH, json.dumps(order).encode()) as reply:
        left: Json = json.load(reply)
    return left


@contextmanager
def killed(stack: Stack, function: str, *moments: str) -> Iterator[None]:
    """Once for each moment, in turn. `after s3` is when its next write to S3 has gone through."""
    names = {"function": stack.function_name(function), "role": stack.role_name(function)}
    _order(names | {"kills": [moment.split() for moment in moments]})
    try:
        yield
    finally:
        left = _order({})
    assert not left["kills"], f"{function} never came to {left['kills']}"


@contextmanager
def doubled(stack: Stack, function: str) -> Iterator[None]:
    """Two processes get each invocation at once."""
    _order({"function": stack.function_name(function), "doubled": 0})
    try:
        yield
    finally:
        left = _order({})
    assert left["doubled"], f"{function} was never invoked"


@contextmanager
def denied(stack: Stack, function: str, action: str) -> Iterator[None]:
    policy = {"RoleName": stack.role_name(function), "PolicyName": "deny"}
    statement = {"Effect": "Deny", "Action": action, "Resource": "*"}
    document = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    aws.client("iam").put_role_policy(**policy, PolicyDocument=document)
    try:
        yield
    finally:
        aws.client("iam").delete_role_policy(**policy)
