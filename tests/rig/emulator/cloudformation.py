"""Makes moto's CloudFormation honour the properties that weir's template relies on."""

from typing import Any
from unittest.mock import patch

from moto.iam.models import Role, iam_backends
from moto.stepfunctions.models import StateMachine
from moto.stepfunctions.responses import get_backend

from rig import Json, aws
from rig.template import substitute


def patch_moto() -> None:
    _attach_managed_policies()
    patch.object(StateMachine, "create_from_cloudformation_json", _create_machine).start()


def _attach_managed_policies() -> None:
    create = Role.create_from_cloudformation_json

    def create_role(name: str, resource: Json, account: str, region: str, **_: Any) -> Role:
        role = create(name, resource, account, region)
        # moto leaves AWS::NoValue in a list as None.
        for arn in filter(None, resource["Properties"].get("ManagedPolicyArns", [])):
            iam_backends[account]["aws"].attach_role_policy(arn, role.name)
        return role

    patch.object(Role, "create_from_cloudformation_json", create_role).start()


def _create_machine(name: str, resource: Json, account: str, region: str, **_: Any) -> StateMachine:
    """moto's own reads no definition from S3, and hides the machine from the interpreter."""
    properties = resource["Properties"]
    stored = aws.client("s3").get_object(**properties["DefinitionS3Location"])
    definition = substitute(stored["Body"].read().decode(), properties["DefinitionSubstitutions"])
    return get_backend(account, region).create_state_machine(
        properties["StateMachineName"], definition, properties["RoleArn"]
    )
