"""The child process that holds the connection. It takes a JSON request a line, and gives a JSON reply a line.

When its input closes, it cancels the running statement and ends. So a parent that is interrupted, runs out of time
or dies leaves no query behind.
"""

import json
import os
import queue
import sys
import threading
from contextlib import suppress
from typing import Any, TextIO


class Worker:
    def __init__(self, replies: TextIO) -> None:
        self.requests: queue.Queue[list[Any]] = queue.Queue()
        self._replies = replies
        self._session: Any = None
        self._is_busy = False

    def serve(self) -> None:
        """dbt keeps a connection for each thread, so this one makes every call."""
        while True:
            method, *arguments = self.requests.get()
            self._is_busy = True
            try:
                reply = {"result": self._call(method, arguments)}
            except Exception as error:  # each driver has errors of its own, and the parent judges them
                reply = {"error": str(error), "class": type(error).__name__, "sqlstate": getattr(error, "pgcode", None)}
            self._is_busy = False
            print(json.dumps(reply, default=str), file=self._replies, flush=True)

    def cancel(self) -> None:
        if self._session and self._is_busy:
            with suppress(Exception):
                self._session.cancel()

    def _call(self, method: str, arguments: list[Any]) -> Any:
        if method != "connect":
            return getattr(self._session, method)(*arguments)
        from dbt_reach.measure.dbt_session import DbtSession

        self._session = DbtSession(*arguments)
        return self._session.adapter_type


def main() -> None:
    # Adapters print, as when they ask for a sign-in. That goes to standard error, away from the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    worker = Worker(replies)
    threading.Thread(target=worker.serve, daemon=True).start()
    for line in sys.stdin:
        worker.requests.put(json.loads(line))
    worker.cancel()
    os._exit(0)  # a driver's own threads could keep the process alive


if __name__ == "__main__":
    main()
