"""A paged API of orders on loopback, which a test can break or hold at a page."""

import json
import threading
from decimal import Decimal

from werkzeug import Request, Response
from werkzeug.serving import make_server

from rig import Json, settings

TOKEN = "shop-token-7f3a9c"
PAGES = 16
PAGE_SIZE = 200


def _order(number: int) -> Json:
    return {
        "id": number,
        "customer": {"name": f"Zoë {number % 97}" if number % 11 else None},
        "amount": str(Decimal(number * 7919 % 100_000).scaleb(-2)),
    }


class Shop:
    def __init__(self) -> None:
        self.orders = [_order(number) for number in range(PAGES * PAGE_SIZE)]
        self.statuses: dict[int, int] = {}
        # The seconds for which the next request for a page is told to stay away.
        self.pauses: dict[int, int] = {}
        self.requested_pages: list[int] = []
        self._held_page: int | None = None
        self._reached = threading.Event()
        self._released = threading.Event()
        self._server = make_server("127.0.0.1", 0, Request.application(self._serve), threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def hold(self, page: int) -> None:
        """Leaves requests for that page unanswered until `release`."""
        self._held_page = page

    def wait_until_held(self) -> None:
        if not self._reached.wait(settings.PATIENCE_SECONDS):
            raise TimeoutError(f"nothing asked for page {self._held_page}")

    def release(self) -> None:
        self._released.set()

    def close(self) -> None:
        self.release()
        self._server.shutdown()

    def _serve(self, request: Request) -> Response:
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return Response("wrong token", 401)
        page = int(request.args.get("after", "page-0").removeprefix("page-"))
        self.requested_pages.append(page)
        if page == self._held_page:
            self._reached.set()
            self._released.wait()
        if seconds := self.pauses.pop(page, None):
            return Response("slow down", 429, {"Retry-After": str(seconds)})
        if page in self.statuses:
            return Response("not today", self.statuses[page])
        body = {
            "data": self.orders[page * PAGE_SIZE : (page + 1) * PAGE_SIZE],
            "meta": {"next": f"page-{page + 1}" if page + 1 < PAGES else None},
        }
        return Response(json.dumps(body), mimetype="application/json")
