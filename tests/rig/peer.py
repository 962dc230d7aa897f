"""Another system on loopback: it gives rows, keeps what is posted, and can be slow to answer."""

import json
import threading
from typing import Any

from werkzeug import Request, Response
from werkzeug.serving import make_server

from rig import Json
from rig.waiting import until


class Peer:
    def __init__(self) -> None:
        self.rows: list[Json] = [{"n": 1}, {"n": 2}]
        self.status = 200
        self.asked: list[Request] = []
        self.posted: list[Any] = []
        self._is_open = threading.Event()
        self._is_open.set()
        self._server = make_server("127.0.0.1", 0, Request.application(self._serve), threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def hold(self) -> None:
        """Leaves requests unanswered until `release`."""
        self._is_open.clear()

    def release(self) -> None:
        self._is_open.set()

    def wait_until_asked(self, times: int = 1) -> None:
        until(lambda: len(self.asked) >= times, f"request {times}")

    def close(self) -> None:
        self.release()
        self._server.shutdown()

    def _serve(self, request: Request) -> Response:
        body = request.get_data()
        self.asked.append(request)
        self._is_open.wait()
        if self.status != 200:
            return Response(f"not with {request.headers.get('Authorization')}", self.status)
        if request.method == "POST":
            self.posted.append(json.loads(body))
            return Response()
        # A listing that is asked for by the page has no end.
        rows = [{"n": int(request.args["page"])}] if "page" in request.args else self.rows
        return Response(json.dumps(rows), mimetype="application/json")
