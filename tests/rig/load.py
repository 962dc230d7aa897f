"""Measures `weir serve` under webhooks, and kills it midway: `python -m rig.load`."""

import json
import sqlite3
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from rig.caller import Caller, exchange
from rig.server import Server

TOKEN = "load"
HEADERS = {"Authorization": f"Bearer {TOKEN}"}
ROWS_PER_EVENT = 3

# The table has no key, so it would take a row twice.
PIPELINE = """
name: hook
source: {event: {records: rows}, fields: ["event:Int", "part:Int"]}
sinks: [{sql: {connection: "sqlite:out.db", table: t}}]
"""


@dataclass(frozen=True)
class Outcome:
    acknowledged_after: float
    loaded_after: float
    sent_again: int
    missing: int
    doubled: int


class Load:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.server = self._start()
        self._lock = threading.Lock()
        self._acknowledged = self._sent_again = 0
        Caller.at(self.server.url, TOKEN).store(PIPELINE)

    def close(self) -> None:
        self.server.close()

    def run(self, events: int, clients: int, kills: int) -> Outcome:
        """The server is killed at even gaps while it takes the events, and while it loads them."""
        began = time.monotonic()
        marks = [events * turn // (kills + 1) for turn in range(1, kills + 1)]
        with ThreadPoolExecutor(clients) as pool:
            posted = pool.map(self._post, range(events))
            for mark in marks:
                while self._acknowledged < mark:
                    time.sleep(0.01)
                self._restart()
            list(posted)
        acknowledged_after = time.monotonic() - began
        while self._get("/v1/pipelines/hook/inbox?limit=1")["items"]:
            if marks and self._count("*") >= marks[0] * ROWS_PER_EVENT:
                marks.pop(0)
                self._restart()
            time.sleep(0.2)
        loaded_after, distinct = (
            time.monotonic() - began,
            self._count("DISTINCT event || ' ' || part"),
        )
        missing, doubled = events * ROWS_PER_EVENT - distinct, self._count("*") - distinct
        return Outcome(acknowledged_after, loaded_after, self._sent_again, missing, doubled)

    def milliseconds_for(self, path: str) -> float:
        began = time.perf_counter()
        exchange(self.server.url + path, "GET", None, HEADERS)
        return (time.perf_counter() - began) * 1000

    def _start(self) -> Server:
        return Server(self._folder, "--files", self._folder, WEIR_ADMIN_TOKEN=TOKEN)

    def _restart(self) -> None:
        self.server.close()
        self.server = self._start()

    def _get(self, path: str) -> dict[str, object]:
        page: dict[str, object] = exchange(self.server.url + path, "GET", None, HEADERS).json()
        return page

    def _post(self, event: int) -> None:
        """Sends it again until it has an answer, as a webhook's sender does."""
        body = json.dumps(
            {"rows": [{"event": event, "part": part} for part in range(ROWS_PER_EVENT)]}
        ).encode()
        headers, tries = HEADERS | {"Idempotency-Key": str(event)}, 0
        while True:
            try:
                reply = exchange(
                    f"{self.server.url}/v1/pipelines/hook/events", "POST", body, headers
                )
                break
            except (OSError, HTTPException):
                tries += 1
                time.sleep(0.05)
        with self._lock:
            self._acknowledged += 1
            self._sent_again += tries > 0
        if reply.status != 202:
            raise RuntimeError(f"the event {event} got {reply.status}: {reply.text}")

    def _count(self, what: str) -> int:
        with closing(sqlite3.connect(self._folder / "out.db", timeout=60)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 't'").fetchone():
                return 0
            return int(database.execute(f"SELECT count({what}) FROM t").fetchone()[0])


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as one,
        tempfile.TemporaryDirectory() as other,
        closing(Load(Path(one))) as few,
        closing(Load(Path(other))) as many,
    ):
        few.run(100, clients=50, kills=0)
        print(many.run(10_000, clients=50, kills=1))
        for path in ["/v1/runs?limit=50", "/v1/runs?limit=50&pipeline=hook"]:
            pairs = [(few.milliseconds_for(path), many.milliseconds_for(path)) for _ in range(500)]
            of_few, of_many = (statistics.median(times) for times in zip(*pairs, strict=True))
            print(f"{path}: {of_few:.2f} ms with 100 runs, {of_many:.2f} ms with 10,000")


if __name__ == "__main__":
    main()
