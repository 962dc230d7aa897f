"""The types of resource in weir's template that moto's CloudFormation lacks."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

from moto.cloudformation import parsing

from rig import Json, aws, custom


@dataclass
class Resource:
    physical_resource_id: str
    attributes: dict[str, str] = field(default_factory=dict)

    def get_cfn_attribute(self, name: str) -> str:
        return self.attributes[name]

    def is_created(self) -> bool:
        return True


@dataclass
class ResourceType:
    create: Callable[[str, Json], Resource]

    def create_from_cloudformation_json(
        self, name: str, resource: Json, *_: Any, **__: Any
    ) -> Resource:
        return self.create(name, resource["Properties"])

    def has_cfn_attr(self, _: str) -> bool:
        return True


def _schedule_group(_: str, properties: Json) -> Resource:
    group = aws.client("scheduler").create_schedule_group(Name=properties["Name"])
    return Resource(properties["Name"], {"Arn": group["ScheduleGroupArn"]})


def _secret(name: str, properties: Json) -> Resource:
    value = secrets.token_hex(properties["GenerateSecretString"]["PasswordLength"] // 2)
    created = aws.client("secretsmanager").create_secret(
        Name=properties.get("Name", name), SecretString=value
    )
    return Resource(created["ARN"])


def _alarm(name: str, properties: Json) -> Resource:
    aws.client("cloudwatch").put_metric_alarm(AlarmName=name, **properties)
    return Resource(name)


def _custom(_: str, properties: Json) -> Resource:
    answer = custom.request(properties["ServiceToken"], "Create")
    if answer["Status"] != "SUCCESS":
        raise RuntimeError(answer["Reason"])
    return Resource(answer["PhysicalResourceId"])


def _http_api(name: str, _: Json) -> Resource:
    """Nothing is served there. `rig.http_api` stands in for API Gateway."""
    return Resource(name, {"ApiEndpoint": f"https://{name}.invalid"})


def _only_linted(name: str, _: Json) -> Resource:
    return Resource(name)


_TYPES = {
    "AWS::ApiGatewayV2::Api": _http_api,
    "AWS::ApiGatewayV2::Integration": _only_linted,
    "AWS::ApiGatewayV2::Route": _only_linted,
    "AWS::ApiGatewayV2::Stage": _only_linted,
    "AWS::CloudWatch::Alarm": _alarm,
    "AWS::SQS::QueuePolicy": _only_linted,
    "AWS::Scheduler::ScheduleGroup": _schedule_group,
    "AWS::SecretsManager::Secret": _secret,
    "Custom::TriggerRules": _custom,
}


def patch_moto() -> None:
    motos = parsing.resource_class_from_type

    def class_of(name: str) -> object:
        return ResourceType(_TYPES[name]) if name in _TYPES else motos(name)

    patch.object(parsing, "resource_class_from_type", class_of).start()
