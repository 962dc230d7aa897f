"""Databases in the scratch PostgreSQL."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import psycopg

from rig import settings


class Database:
    def __init__(self, name: str) -> None:
        self.url = f"{settings.required('WEIR_TEST_POSTGRES')}/{name}"

    @classmethod
    def create(cls) -> Self:
        name = f"rig_{uuid.uuid4().hex}"
        cls("postgres").execute(f"CREATE DATABASE {name}")
        return cls(name)

    def execute(self, statement: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def holding(self, statement: str) -> Iterator[None]:
        """Keeps the session that has run the statement open."""
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)
            yield

    def wait_for(self, query: str) -> None:
        deadline = time.monotonic() + settings.PATIENCE_SECONDS
        while not self.execute(query):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{query} still gives no row")
            time.sleep(0.05)
