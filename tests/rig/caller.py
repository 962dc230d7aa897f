"""Calls the HTTP API, and checks of every reply what must hold for all of them."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from email.message import Message
from http.client import HTTPConnection
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

from rig import Json, settings
from rig.openapi import Document
from rig.waiting import until

# Every secret and password that a test stores has this in it, and no reply may.
SECRET = "hush4hush"


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


def exchange(url: str, method: str, body: bytes | None, headers: Mapping[str, str]) -> Reply:
    host = urlsplit(url).netloc
    connection = HTTPConnection(host, timeout=settings.PATIENCE_SECONDS)
    try:
        encoded = {name: value.encode() for name, value in headers.items()}
        connection.request(method, url.partition(host)[2], body, encoded)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


@dataclass(frozen=True)
class Caller:
    url: str
    document: Document
    token: str | None
    space: str | None = None

    @classmethod
    def at(cls, url: str, token: str | None) -> Self:
        return cls(url, Document(exchange(f"{url}/openapi.json", "GET", None, {}).json()), token)

    def in_space(self, space: str | None) -> Self:
        return replace(self, space=space)

    def in_new_space(self) -> Self:
        return self.in_space(f"routes/{uuid.uuid4().hex[:12]}")

    def bearing(self, token: str | None) -> Self:
        return replace(self, token=token)

    def with_role(self, role: str) -> Self:
        """With a new token of this space, which it need not name."""
        return self.bearing(self.post("/v1/tokens", {"role": role})["token"]).in_space(None)

    def send(
        self,
        method: str,
        path: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        **query: object,
    ) -> Reply:
        """A text is sent as YAML, bytes as they are, and anything else as JSON."""
        sent = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        if isinstance(body, str):
            body, sent["Content-Type"] = body.encode(), "application/yaml"
        elif body is not None and not isinstance(body, bytes):
            body, sent["Content-Type"] = json.dumps(body).encode(), "application/json"
        if self.space and path.startswith("/v1/"):
            query = {"space": self.space} | query
        url = self.url + path + (f"?{urlencode(query)}" if query else "")
        reply = exchange(url, method, body, {**sent, **(headers or {})})
        said = f"{method} {path}: {reply.status} {reply.text[:2000]}"
        assert reply.status < 500, said
        assert SECRET not in f"{reply.headers}{reply.text}", said
        media_type = reply.headers.get_content_type()
        self.document.check(method, path, reply.status, media_type, reply.json())
        assert reply.status < 400 or reply.json()["status"] == reply.status, said
        return reply

    def call(self, method: str, path: str, body: object, status: int, **rest: Any) -> Any:
        reply = self.send(method, path, body, **rest)
        assert reply.status == status, f"{method} {path}: {reply.status} {reply.text[:2000]}"
        return reply.json()

    def get(self, path: str, status: int = 200, **rest: Any) -> Any:
        return self.call("GET", path, None, status, **rest)

    def post(self, path: str, body: object = None, status: int = 200, **rest: Any) -> Any:
        return self.call("POST", path, body, status, **rest)

    def put(self, path: str, body: object = None, status: int = 200, **rest: Any) -> Any:
        return self.call("PUT", path, body, status, **rest)

    def delete(self, path: str, status: int = 200, **rest: Any) -> Any:
        return self.call("DELETE", path, None, status, **rest)

    def pages(self, path: str, **query: Any) -> list[list[Any]]:
        pages = [self.get(path, **query)]
        while (after := pages[-1]["next"]) is not None:
            pages.append(self.get(path, after=after, **query))
        return [page["items"] for page in pages]

    def items(self, path: str, **query: Any) -> list[Any]:
        return [item for page in self.pages(path, **query) for item in page]

    def names(self, path: str, **query: Any) -> list[str]:
        return [item["name"] for item in self.items(path, **query)]

    def runs(self) -> list[Json]:
        """Oldest first."""
        return self.items("/v1/runs")[::-1]

    def submit(self, pipeline: Json | str) -> int:
        """Gives its number."""
        return int(self.post("/v1/pipelines", pipeline, 201)["id"])

    def store(self, pipeline: Json | str) -> str:
        """Gives its address."""
        return f"/v1/pipelines/{self.submit(pipeline)}"

    def start(self, address: str, **params: object) -> Any:
        return self.post(f"{address}/runs", {"params": params}, 202)

    def ended(self, report: Json) -> Any:
        def look() -> Any:
            latest = self.get(f"/v1/runs/{report['run']}", wait="true")
            return latest if latest["status"] != "running" else None

        return until(look, f"the run {report['run']} to end")

    def run(self, address: str, **params: object) -> Any:
        """Checks that it succeeds."""
        report = self.ended(self.start(address, **params))
        assert report["status"] == "succeeded", report
        return report

    def drain(self, address: str) -> None:
        until(lambda: not self.get(f"{address}/inbox")["items"], f"{address} to empty its inbox")
