"""The files in infra/, and what SAM makes of them."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from types import SimpleNamespace

from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse

from rig import REPOSITORY, Json

TEMPLATE = REPOSITORY / "infra" / "template.yaml"
MACHINE = REPOSITORY / "infra" / "run.asl.json"


def source() -> Json:
    template: Json = yaml_parse(TEMPLATE.read_text())
    return template


def transformed(upload: Callable[[Path], str]) -> Json:
    """Plain CloudFormation. `upload` gives the s3:// address of a path that the template names."""
    template = source()
    for resource in template["Resources"].values():
        properties = resource["Properties"]
        for key in properties.keys() & {"CodeUri", "DefinitionUri"}:
            properties[key] = upload((TEMPLATE.parent / properties[key]).resolve())
    no_managed_policies = SimpleNamespace(load=dict)
    plain: Json = transform(template, {}, no_managed_policies)
    return plain


def substitute(definition: str, values: Mapping[str, str]) -> str:
    """Applies a state machine's DefinitionSubstitutions."""
    return re.sub(r"\$\{(\w+)\}", lambda found: values[found[1]], definition)
