"""The HTTP API as an admin uses it, in a space of its own."""

import json
import uuid
from http.client import HTTPConnection
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from rig import Json, settings


class Client:
    def __init__(self, url: str, token: str | None, space: str | None = None) -> None:
        self._host = urlsplit(url).netloc
        self._token = token
        self.space = space or f"rig{uuid.uuid4().hex[:8]}"

    def send(self, method: str, path: str, body: object = None, **query: str) -> tuple[int, Any]:
        target = f"/v1{quote(path)}?{urlencode({'space': self.space} | query)}"
        headers = {"Content-Type": "application/json"}
        if self._token is not None:
            headers["Authorization"] = f"Bearer {self._token}"
        connection = HTTPConnection(self._host, timeout=settings.PATIENCE_SECONDS)
        try:
            connection.request(method, target, None if body is None else json.dumps(body), headers)
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read() or "null")
        finally:
            connection.close()

    def call(self, method: str, path: str, body: object = None, **query: str) -> Any:
        """Checks that it succeeds, and gives the reply."""
        status, reply = self.send(method, path, body, **query)
        assert status < 300, (status, reply)
        return reply

    def submit(self, pipeline: Json) -> int:
        """Gives its number."""
        return self._store("POST", "/pipelines", pipeline)

    def update(self, pipeline: Json) -> int:
        return self._store("PUT", f"/pipelines/{pipeline['name']}", pipeline)

    def names(self, path: str) -> list[str]:
        return [item["name"] for item in self.call("GET", path)["items"]]

    def runs(self) -> list[Json]:
        """Oldest first."""
        return list(reversed(self.call("GET", "/runs")["items"]))

    def _store(self, method: str, path: str, pipeline: Json) -> int:
        stored = self.call(method, path, {"definition": json.dumps(pipeline)})
        assert not stored.get("warnings"), stored
        return int(stored["id"])
