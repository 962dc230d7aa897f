"""What a test has asked to go wrong with a function. `rig.faults` is the other end."""

import json
import threading

from werkzeug import Request, Response

from rig import Json

PATH = "/_faults"

_WRITES = ("PutItem", "TransactWriteItems", "StartExecution")


class Faults:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._order: Json = {}

    def serve(self, request: Request) -> Response:
        """Takes a new order, and answers with what was left of the last."""
        with self._lock:
            left, self._order = self._order, json.loads(request.get_data())
        return Response(json.dumps(left), mimetype="application/json")

    def doubles(self, function: str) -> bool:
        with self._lock:
            if self._order.get("function") != function or "doubled" not in self._order:
                return False
            self._order["doubled"] += 1
            return True

    def victim(self, moment: str, role: str | None, service: str, request: Request) -> str | None:
        """The function to kill now, which is `before` or `after` a call has been served."""
        operation = request.headers.get("X-Amz-Target", "")
        is_write = request.method == "PUT" or operation.endswith(_WRITES)
        with self._lock:
            kills = self._order.get("kills", [])
            if not is_write or self._order.get("role") != role or kills[:1] != [[moment, service]]:
                return None
            kills.pop(0)
            return str(self._order["function"])
