"""Who is calling, and what their role allows.

A role's access key is its name after a prefix. Any other key is an administrator's.
Signatures are not checked.
"""

import json
import re
from dataclasses import dataclass
from typing import Self

from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.iam.access_control import IAMPolicy, PermissionResult
from moto.iam.models import iam_backends
from werkzeug import Request

from rig.aws import ROLE_KEY_PREFIX

_CREDENTIAL = re.compile(r"Credential=([^/]+)/\d+/([^/]+)/([^/]+)/")


@dataclass(frozen=True)
class Caller:
    role: str | None
    region: str
    service: str

    @classmethod
    def of(cls, request: Request) -> Self:
        found = _CREDENTIAL.search(request.headers.get("Authorization", ""))
        key, region, service = found.groups() if found else ("", "", "")
        role = key.removeprefix(ROLE_KEY_PREFIX) if key.startswith(ROLE_KEY_PREFIX) else None
        return cls(role, region, service)


def allows(role_name: str, action: str, resource: str) -> bool:
    role = iam_backends[DEFAULT_ACCOUNT_ID]["aws"].get_role(role_name)
    # CloudFormation stores an inline policy parsed, and the IAM API stores it as text.
    inline = [
        text if isinstance(text, str) else json.dumps(text) for text in role.policies.values()
    ]
    verdicts = {
        IAMPolicy(policy).is_action_permitted(action, resource)
        for policy in (*inline, *role.managed_policies.values())
    }
    return PermissionResult.PERMITTED in verdicts and PermissionResult.DENIED not in verdicts
