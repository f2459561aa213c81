"""The warehouses that a set is built in. Each keeps named states, and starts a run from a copy of one."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import yaml
from dbt.adapters.duckdb.connections import DuckDBConnectionManager

from ..postgres import Postgres, start_postgres


class DuckDbWarehouse:
    """A pull request is built from nothing but the sources."""

    engine = "duckdb"
    deploys = False
    as_integer = "('0x' || {hex})::bigint"

    def __init__(self, root: Path) -> None:
        self.root = root
        self.file = root / "project/warehouse.duckdb"
        self.file.parent.mkdir(exist_ok=True)

    def save(self, state: str) -> None:
        shutil.copy(self.file, self.root / f"{state}.duckdb")

    def restore(self, state: str) -> None:
        shutil.copy(self.root / f"{state}.duckdb", self.file)

    @contextmanager
    def cursor(self) -> Iterator[Any]:
        with duckdb.connect(str(self.file), config={"threads": 1}) as connection:
            yield connection

    @contextmanager
    def lent_to_dbt(self) -> Iterator[None]:
        # While this connection is open, dbt does not have to reopen the file for every node.
        with duckdb.connect(str(self.file)):
            yield
            DuckDBConnectionManager.close_all_connections()


class PostgresWarehouse:
    """A pull request is deployed on top of production's tables, after new rows have reached the sources."""

    engine = "postgres"
    deploys = True
    as_integer = "('x' || {hex})::bit(32)::bigint"
    database = "warehouse"

    def __init__(self, server: Postgres) -> None:
        self.server = server
        server.create_database(self.database)
        os.environ["WAREHOUSE_PORT"] = str(server.port)

    def save(self, state: str) -> None:
        self.server.create_database(state, template=self.database)

    def restore(self, state: str) -> None:
        self.server.create_database(self.database, template=state)

    @contextmanager
    def cursor(self) -> Iterator[Any]:
        with closing(self.server.connect(self.database)) as connection:
            yield connection.cursor()

    @contextmanager
    def lent_to_dbt(self) -> Iterator[None]:
        yield


Warehouse = DuckDbWarehouse | PostgresWarehouse


def engine_of(folder: Path) -> str:
    (profile,) = yaml.safe_load((folder / "project/profiles.yml").read_text()).values()
    return profile["outputs"]["prod"]["type"]


@contextmanager
def open_warehouse(folder: Path, scratch: Path) -> Iterator[Warehouse]:
    """The warehouse that the set's profile names, holding its source data."""
    with ExitStack() as stack:
        if engine_of(folder) == "postgres":
            warehouse: Warehouse = PostgresWarehouse(stack.enter_context(start_postgres()))
        else:
            warehouse = DuckDbWarehouse(scratch)
        with warehouse.cursor() as cursor:
            cursor.execute((folder / "raw.sql").read_text())
        yield warehouse
