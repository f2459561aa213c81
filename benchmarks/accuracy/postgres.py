"""Starts a throw-away PostgreSQL on 127.0.0.1, from apt's or conda-forge's programs."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg2

HOST = "127.0.0.1"
ADMIN = "postgres"
NOT_INSTALLED = "PostgreSQL is not installed: `apt-get install postgresql`, or `postgresql` from conda-forge"
# The data is thrown away, so nothing needs to survive a crash.
SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "fsync": "off",
    "full_page_writes": "off",
    "synchronous_commit": "off",
    "autovacuum": "off",
    "jit": "off",
    "timezone": "UTC",
}


@dataclass(frozen=True)
class Postgres:
    """A running server. Any role signs in without a password."""

    port: int
    pid: int

    def connect(self, database: str = "postgres", user: str = ADMIN) -> Any:
        """A psycopg2 connection that commits each statement. The caller closes it."""
        connection = psycopg2.connect(host=HOST, port=self.port, dbname=database, user=user)
        connection.autocommit = True
        return connection

    def execute(self, sql: str, database: str = "postgres") -> list[tuple[Any, ...]]:
        with closing(self.connect(database)) as connection, connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def create_database(self, name: str, template: str = "template1") -> None:
        """Replaces any database of that name. Copying a template is much cheaper than building it again."""
        self.execute(f'drop database if exists "{name}" with (force)')
        self.execute(f"select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = '{template}'")
        self.execute(f'create database "{name}" template "{template}"')

    def dbt_output(self, database: str, schema: str, user: str = ADMIN) -> dict[str, Any]:
        """One entry of `outputs` in profiles.yml."""
        login = {"host": HOST, "port": self.port, "user": user, "password": ""}
        return {"type": "postgres", **login, "dbname": database, "schema": schema, "threads": 1}


def find_programs() -> Path | None:
    """The folder of `initdb` and `pg_ctl`. Debian keeps it off the PATH."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    return max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind((HOST, 0))
        return listener.getsockname()[1]


@contextmanager
def start_postgres(**settings: str) -> Iterator[Postgres]:
    """Runs a server with an empty data folder, then stops it and deletes the folder."""
    programs = find_programs()
    if programs is None:
        raise RuntimeError(NOT_INSTALLED)
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root

    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        data, log = Path(folder, "data"), Path(folder, "server.log")

        def run(program: str, *args: str | Path) -> None:
            command = [programs / program, "--pgdata", data, *args]
            done = subprocess.run(command, user=user, cwd=folder, capture_output=True, text=True, check=False)
            if done.returncode:
                raise RuntimeError(f"{program} failed: {done.stderr}{log.read_text() if log.exists() else ''}")

        if user:
            shutil.chown(folder, user)
        run("initdb", "--username", ADMIN, "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        port = free_port()
        with (data / "postgresql.conf").open("a") as conf:
            conf.writelines(f"{name} = '{value}'\n" for name, value in (SETTINGS | settings | {"port": port}).items())
        run("pg_ctl", "start", "--wait", "--timeout=300", "--log", log)
        try:
            yield Postgres(port, pid=int((data / "postmaster.pid").read_text().split()[0]))
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
