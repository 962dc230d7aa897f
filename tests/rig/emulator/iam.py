"""Who is calling, and what their role allows.

A role's access key is its name after a prefix. Any other key is an administrator's.
Signatures are not checked.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.iam.models import iam_backends
from werkzeug import Request

from rig import Json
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


def allows(role_name: str, action: str, resource: str, context: Mapping[str, str]) -> bool:
    role = iam_backends[DEFAULT_ACCOUNT_ID]["aws"].get_role(role_name)
    managed = [policy.versions[-1].document for policy in role.managed_policies.values()]
    policies = [*role.policies.values(), *managed]
    # CloudFormation stores an inline policy parsed, and the IAM API stores it as text.
    documents = [json.loads(policy) if isinstance(policy, str) else policy for policy in policies]
    effects = {
        statement["Effect"]
        for document in documents
        for statement in document["Statement"]
        if _matches(action, statement["Action"])
        and _matches(resource, statement["Resource"])
        and _holds(statement.get("Condition", {}), context)
    }
    return effects == {"Allow"}


def _holds(condition: Json, context: Mapping[str, str]) -> bool:
    """Every operator is taken for a match. moto knows only those of trust policies."""
    return all(
        key in context and _matches(context[key], patterns)
        for tests in condition.values()
        for key, patterns in tests.items()
    )


def _matches(value: str, patterns: str | list[str]) -> bool:
    listed = [patterns] if isinstance(patterns, str) else patterns
    return any(fnmatchcase(value, pattern) for pattern in listed)
