"""The IAM actions and resources that a request needs.

moto's own check asks about the resource `*` for most services, which a narrow policy never allows.
A call that is not known here needs `SERVICE:*`, so it is denied until it is added.
"""

import json
from collections.abc import Mapping
from typing import NamedTuple

from moto.core.models import DEFAULT_ACCOUNT_ID
from werkzeug import Request

from rig import Json

_OBJECT_ACTIONS = {"GET": "Get", "HEAD": "Get", "PUT": "Put", "DELETE": "Delete"}


class Permission(NamedTuple):
    action: str
    resource: str
    context: Mapping[str, str] = {}


def needed_by(request: Request, service: str, region: str) -> list[Permission]:
    arn = f"arn:aws:{service}:{region}:{DEFAULT_ACCOUNT_ID}:"
    operation = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
    body = json.loads(request.get_data()) if operation else {}
    action = f"{service}:{operation}"

    match service, body:
        case "s3", _:
            return [_s3(request)]
        case "lambda", _ if request.path.endswith("/invocations"):
            function = request.path.split("/")[-2].rpartition("function:")[2]
            return [Permission("lambda:InvokeFunction", f"{arn}function:{function}")]
        case "dynamodb", {"TransactItems": items}:
            return [_transaction_item(item, arn) for item in items]
        case "dynamodb", {"TableName": table}:
            return [Permission(action, f"{arn}table/{table}")]
        case "secretsmanager", {"SecretId": name} | {"Name": name}:
            # A secret's ARN ends in six random characters, which a policy has to allow for.
            return [Permission(action, name if ":" in name else f"{arn}secret:{name}-AbCdEf")]
        case "events", {"Rule": rule, "Targets": targets}:
            contexts = [{"events:TargetArn": target["Arn"]} for target in targets]
            return [Permission(action, f"{arn}rule/{rule}", context) for context in contexts]
        case "events", {"Rule": rule} | {"Name": rule}:
            return [Permission(action, f"{arn}rule/{rule}")]
        case "events" | "secretsmanager", _ if operation in ("ListRules", "ListSecrets"):
            return [Permission(action, "*")]
        case "scheduler", _ if request.path.startswith("/schedules"):
            return _scheduler(request, arn)
        case "sqs", {"QueueUrl": url}:
            return [Permission(action, arn + url.rpartition("/")[2])]
        case "states", {"stateMachineArn": resource} | {"executionArn": resource}:
            return [Permission(action, resource)]
        case _:
            return [Permission(f"{service}:*", "*")]


def _transaction_item(item: Json, arn: str) -> Permission:
    [(verb, details)] = item.items()
    return Permission(f"dynamodb:{verb}Item", f"{arn}table/{details['TableName']}")


def _scheduler(request: Request, arn: str) -> list[Permission]:
    name = request.path.removeprefix("/schedules").removeprefix("/")
    match request.method, name:
        case "GET", "":
            return [Permission("scheduler:ListSchedules", "*")]
        case "DELETE", _:
            schedule = f"{arn}schedule/{request.args.get('groupName', 'default')}/{name}"
            return [Permission("scheduler:DeleteSchedule", schedule)]
        case "POST", _:
            body = json.loads(request.get_data())
            schedule = f"{arn}schedule/{body.get('GroupName', 'default')}/{name}"
            passed_to = {"iam:PassedToService": "scheduler.amazonaws.com"}
            return [
                Permission("scheduler:CreateSchedule", schedule),
                Permission("iam:PassRole", body["Target"]["RoleArn"], passed_to),
            ]
        case _:
            return [Permission("scheduler:*", "*")]


def _s3(request: Request) -> Permission:
    path = request.path.removeprefix("/")
    bucket, _, key = path.partition("/")
    # The Rust SDK adds x-id, which only repeats the operation's name.
    options = request.args.keys() - {"x-id"}
    if key and not options and request.method in _OBJECT_ACTIONS:
        return Permission(f"s3:{_OBJECT_ACTIONS[request.method]}Object", f"arn:aws:s3:::{path}")
    if key and options & {"uploads", "uploadId"}:
        action = "AbortMultipartUpload" if request.method == "DELETE" else "PutObject"
        return Permission(f"s3:{action}", f"arn:aws:s3:::{path}")
    if "list-type" in options or request.method == "HEAD":
        return Permission("s3:ListBucket", f"arn:aws:s3:::{bucket}")
    return Permission("s3:*", f"arn:aws:s3:::{path}")
