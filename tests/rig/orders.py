"""The pipeline in orders.yaml, which copies the shop into a database, on AWS or locally."""

import json
import subprocess
import tempfile
import uuid
from decimal import Decimal
from pathlib import Path
from typing import Any

from rig import Json, settings
from rig.database import Database
from rig.execution import Run
from rig.shop import PAGE_SIZE, PAGES, TOKEN, Shop
from rig.stack import Stack

_LEAST = 100


class Orders:
    """Each has a space of its own, so tests share a stack but no runs or secrets."""

    def __init__(self, stack: Stack, shop: Shop, connection: str) -> None:
        self.definition = Path(__file__).with_suffix(".yaml").read_text()
        self._stack = stack
        self._shop = shop
        self.space = f"rig{uuid.uuid4().hex[:8]}"
        self._params = {"shop": shop.url, "least": _LEAST}
        stack.put_secret(f"{self.space}/secrets/shop_token", TOKEN)
        stack.put_secret(f"{self.space}/connections/warehouse", connection)

    def edit(self, old: str, new: str) -> None:
        assert old in self.definition
        self.definition = self.definition.replace(old, new)

    def start(self, **overrides: object) -> Json:
        event = {"definition": self.definition, "space": self.space, "params": self._params}
        started: Json = self._stack.invoke("schedule", event | overrides)
        return started

    def run(self, **overrides: object) -> Run:
        return Run.follow(self.start(**overrides))

    def run_locally(self, database: Database) -> Json:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "orders.yaml")
            file.write_text(self.definition)
            params = [
                part for item in self._params.items() for part in ("-p", "{}={}".format(*item))
            ]
            done = subprocess.run(
                [str(settings.cli()), "run", str(file), "--json", *params],
                env={
                    "WEIR_HOME": f"{folder}/home",
                    "WEIR_SECRET_SHOP_TOKEN": TOKEN,
                    "WEIR_CONNECTION_WAREHOUSE": database.url,
                },
                stdout=subprocess.PIPE,
                timeout=settings.PATIENCE_SECONDS,
            )
        assert done.stdout, f"weir run gave no report, and status {done.returncode}"
        report: Json = json.loads(done.stdout)
        return report

    def expected_rows(self, pages: int = PAGES) -> list[tuple[Any, ...]]:
        """What the pipeline should make of the shop's first pages, worked out without weir."""
        return [
            (order["id"], order["customer"]["name"], amount, "gold" if amount >= 500 else "basic")
            for order in self._shop.orders[: pages * PAGE_SIZE]
            if (amount := Decimal(order["amount"])) >= _LEAST
        ]


def loaded_rows(database: Database) -> list[tuple[Any, ...]]:
    return database.execute("SELECT id, customer, amount, tier FROM orders ORDER BY id")


def counts(report: Json) -> Json:
    sinks = [
        {key: sink[key] for key in ("name", "read", "filtered", "rejected", "written")}
        for sink in report["sinks"]
    ]
    return {key: report[key] for key in ("read", "filtered", "rejected")} | {"sinks": sinks}
