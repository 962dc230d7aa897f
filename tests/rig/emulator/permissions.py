"""The IAM actions and resources that a request needs.

moto's own check asks about the resource `*` for most services, which a narrow policy never allows.
A call that is not known here needs `SERVICE:*`, so it is denied until it is added.
"""

import json
from typing import NamedTuple

from moto.core.models import DEFAULT_ACCOUNT_ID
from werkzeug import Request

from rig import Json

_OBJECT_ACTIONS = {"GET": "Get", "HEAD": "Get", "PUT": "Put", "DELETE": "Delete"}


class Permission(NamedTuple):
    action: str
    resource: str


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
        case "secretsmanager", {"SecretId": name}:
            # A secret's ARN ends in six random characters, which a policy has to allow for.
            return [Permission(action, f"{arn}secret:{name}-AbCdEf")]
        case "states", {"stateMachineArn": resource} | {"executionArn": resource}:
            return [Permission(action, resource)]
        case _:
            return [Permission(f"{service}:*", "*")]


def _transaction_item(item: Json, arn: str) -> Permission:
    [(verb, details)] = item.items()
    return Permission(f"dynamodb:{verb}Item", f"{arn}table/{details['TableName']}")


def _s3(request: Request) -> Permission:
    path = request.path.removeprefix("/")
    bucket, _, key = path.partition("/")
    # The Rust SDK adds x-id, which only repeats the operation's name.
    options = request.args.keys() - {"x-id"}
    if key and not options and request.method in _OBJECT_ACTIONS:
        return Permission(f"s3:{_OBJECT_ACTIONS[request.method]}Object", f"arn:aws:s3:::{path}")
    if "list-type" in options:
        return Permission("s3:ListBucket", f"arn:aws:s3:::{bucket}")
    return Permission("s3:*", f"arn:aws:s3:::{path}")
