"""Databases in the scratch PostgreSQL."""

import uuid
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
