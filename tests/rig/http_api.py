"""Stands in for API Gateway: each request on loopback becomes an invocation of `api`."""

import base64
import threading
import time
import uuid
from datetime import UTC, datetime

from werkzeug import Request, Response
from werkzeug.serving import make_server

from rig import Json
from rig.stack import FunctionError, Stack

_TEXT_TYPES = ("text/", "application/json", "application/javascript", "application/xml")
# Lambda's limit on a payload, less room for the rest of the event.
_BODY_CHARS = 6 * 1024 * 1024 - 8192


class HttpApi:
    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._server = make_server("127.0.0.1", 0, Request.application(self._serve), threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()

    def _serve(self, request: Request) -> Response:
        event = _event(request)
        if len(event.get("body", "")) > _BODY_CHARS:
            return _refusal(413, "Request Entity Too Large")
        try:
            reply = self._stack.invoke("api", event)
        except FunctionError:
            return _refusal(500, "Internal Server Error")
        body = reply.get("body") or ""
        response = Response(base64.b64decode(body) if reply["isBase64Encoded"] else body)
        response.status_code = reply["statusCode"]
        del response.headers["Content-Type"]
        response.headers.update(reply["headers"])
        return response


def _refusal(status: int, message: str) -> Response:
    return Response(f'{{"message":"{message}"}}', status, mimetype="application/json")


def _event(request: Request) -> Json:
    """In the payload format 2.0."""
    path, _, query = request.environ["RAW_URI"].partition("?")
    forwarded = {"x-forwarded-for": request.remote_addr, "x-forwarded-proto": "http"}
    # WSGI hands a header's bytes over as Latin-1.
    headers = {
        name.lower(): value.encode("latin-1").decode(errors="replace")
        for name, value in request.headers
    }
    event = {
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": query,
        "headers": headers | forwarded,
        "requestContext": {
            "accountId": "123456789012",
            "apiId": "rig",
            "domainName": request.host,
            "domainPrefix": "rig",
            "http": {
                "method": request.method,
                "path": request.path,
                "protocol": "HTTP/1.1",
                "sourceIp": request.remote_addr,
                "userAgent": request.user_agent.string,
            },
            "requestId": str(uuid.uuid4()),
            "routeKey": "$default",
            "stage": "$default",
            "time": f"{datetime.now(UTC):%d/%b/%Y:%H:%M:%S %z}",
            "timeEpoch": int(time.time() * 1000),
        },
        "isBase64Encoded": False,
    }
    if request.args:
        event["queryStringParameters"] = {key: ",".join(all_) for key, all_ in request.args.lists()}
    if body := request.get_data():
        if request.mimetype.startswith(_TEXT_TYPES):
            event["body"] = body.decode(errors="replace")
        else:
            event |= {"body": base64.b64encode(body).decode(), "isBase64Encoded": True}
    return event
