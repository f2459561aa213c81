"""Sends statements to the warehouse, each with a time limit, inside one budget."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from dbt_reach.core.escape import terminal
from dbt_reach.measure.not_measured import NoConnection, NotMeasurable, failure_of, timed_out
from dbt_reach.measure.options import MeasureOptions

_SECONDS_TO_CONNECT = 300
_SECONDS_TO_STOP = 15
_GRACE = 1
"""A warehouse that enforces the limit itself answers within this, which saves connecting again."""
_GIGABYTE = 10**9


class Column(NamedTuple):
    name: str
    type: str


class Warehouse:
    """It connects when it is first asked, in a child process that can always be stopped."""

    def __init__(self, project_dir: Path, adapter: str, options: MeasureOptions) -> None:
        self._project_dir = project_dir.resolve()
        self._adapter = adapter
        self._options = options
        self._process: subprocess.Popen[str] | None = None
        self._reader = ThreadPoolExecutor(1)
        self.seconds_left = options.budget

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._reader.shutdown()

    def columns(self, sql: str) -> list[Column]:
        return [Column(*column) for column in self._run("columns", sql)]

    def stored_columns(self, sql: str) -> list[Column]:
        """With the types that a table made from the query would have. One that is not known in full is empty."""
        return [Column(*column) for column in self._run("stored_columns", sql)]

    def rows(self, sql: str) -> list[list[Any]]:
        rows: list[list[Any]] = self._run("rows", sql)
        return rows

    def seed(self, path: Path, config: dict[str, Any]) -> tuple[dict[str, str], list[list[str | None]]]:
        self._connect()
        reply = self._ask(["seed", str(path.resolve()), config], _SECONDS_TO_CONNECT)
        if "error" in reply:
            raise NotMeasurable("dbt cannot read the seed's file")
        columns, rows = reply["result"]
        return columns, rows

    def require_time(self) -> None:
        if self.seconds_left <= 0:
            raise NotMeasurable("the time budget ran out")

    @contextmanager
    def keeping(self, seconds: float) -> Iterator[None]:
        """Sets part of the budget aside for later."""
        self.seconds_left -= seconds
        try:
            yield
        finally:
            self.seconds_left += seconds

    def _run(self, method: str, sql: str) -> Any:
        self.require_time()
        self._connect()
        seconds = min(self._options.time_limit, self.seconds_left)
        start = time.monotonic()
        try:
            reply = self._ask([method, sql, seconds], seconds + _GRACE)
        except TimeoutError:
            raise timed_out(seconds) from None
        finally:
            self.seconds_left -= time.monotonic() - start
        if "error" not in reply:
            return reply["result"]
        failure = failure_of(reply["error"], reply["sqlstate"], seconds)
        if reply["class"] in ("OperationalError", "InterfaceError", "AdminShutdown"):
            self._stop()  # the connection may be lost, and the next statement makes a new one
        raise failure

    def _connect(self) -> None:
        if self._process:
            return
        options = self._options
        options.say("Connecting to the warehouse")
        # -P keeps the project's folder, which the pull request controls, off the import path.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "dbt_reach.measure.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=self._project_dir,
            start_new_session=True,  # Ctrl-C is for this process, which then has the query cancelled
        )
        profiles = self._profiles_dir()
        limits = [options.time_limit, int(options.max_scan_gb * _GIGABYTE)]
        request = ["connect", str(self._project_dir), str(profiles), options.target, *limits]
        try:
            reply = self._ask(request, _SECONDS_TO_CONNECT)
        except TimeoutError:
            raise NoConnection(f"the warehouse did not answer in {_SECONDS_TO_CONNECT} seconds.") from None
        if "error" in reply:
            raise NoConnection(self._advice(reply, profiles))
        if reply["result"] != self._adapter:
            raise NoConnection(
                f"{profiles / 'profiles.yml'}: the target is {reply['result']}, but production is {self._adapter}. "
                "Choose a target that reads production with --target."
            )

    def _profiles_dir(self) -> Path:
        if given := self._options.profiles_dir or os.environ.get("DBT_PROFILES_DIR"):
            return Path(given).resolve()
        return self._project_dir if (self._project_dir / "profiles.yml").is_file() else Path.home() / ".dbt"

    def _advice(self, reply: dict[str, Any], profiles: Path) -> str:
        if reply["class"] == "ModuleNotFoundError":
            return f"measuring needs dbt's adapter beside dbt-reach: pip install dbt-core dbt-{self._adapter}"
        # dbt's message for a profile that is not valid YAML quotes its lines, passwords and all.
        if "Syntax error near line" in reply["error"]:
            return f"{profiles / 'profiles.yml'}: it is not valid YAML. `dbt debug` shows where."
        said = terminal(" ".join(reply["error"].split()))
        return (
            f"cannot connect through {profiles / 'profiles.yml'}: {said}\n"
            "Check --profiles-dir and --target; `dbt debug` tests them."
        )

    def _ask(self, request: list[Any], seconds: float) -> dict[str, Any]:
        assert self._process and self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):  # the missing reply says so
            print(json.dumps(request), file=self._process.stdin, flush=True)
        try:
            line = self._reader.submit(self._process.stdout.readline).result(seconds)
        except TimeoutError:
            self._stop()
            raise
        if not line:
            return {"error": "dbt's adapter stopped without an answer", "class": "InterfaceError", "sqlstate": None}
        reply: dict[str, Any] = json.loads(line)
        return reply

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.close()
        try:
            process.wait(_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        process.stdout.close()
