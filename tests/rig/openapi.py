"""Holds replies to the OpenAPI document."""

import re
from typing import Any

from jsonschema import Draft202012Validator

from rig import Json

PROBLEM = "application/problem+json"


class Document:
    def __init__(self, document: Json) -> None:
        self._components = document["components"]
        self.operations: dict[tuple[str, str], Json] = {
            (method.upper(), path): operation
            for path, item in document["paths"].items()
            for method, operation in item.items()
        }

    def check(self, method: str, path: str, status: int, media_type: str, body: Any) -> None:
        content = self._content(method, path, status)
        assert media_type in content, f"{method} {path}: {status} as {media_type}"
        schema = content[media_type]["schema"] | {"components": self._components}
        Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER).validate(
            body
        )

    def _content(self, method: str, path: str, status: int) -> Any:
        for (own_method, template), operation in self.operations.items():
            if own_method == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path):
                responses = operation["responses"]
                response = responses.get(str(status)) or responses.get(f"{status // 100}XX")
                assert response, f"{method} {template} does not list {status}"
                return response["content"]
        assert status >= 400, f"{method} {path} is not in the document"
        return {PROBLEM: {"schema": {"$ref": "#/components/schemas/Problem"}}}
