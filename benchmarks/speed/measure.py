"""Times a command as a whole, cold process."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

# Linux counts the starting process's memory into its child's peak, so a small process starts each command.
_METER = """
import json, os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[2:], stdout=open(sys.argv[1], "wb"))
_, status, used = os.wait4(child.pid, 0)
megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([os.waitstatus_to_exitcode(status), time.perf_counter() - start, megabytes]))
"""


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: bytes

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(*command: object) -> Run:
    """With an empty home and cache. A failing command ends the benchmark."""
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "TMPDIR": home, "DO_NOT_TRACK": "1"}
        output = Path(home, "output")
        arguments = [sys.executable, "-c", _METER, *map(str, (output, *command))]
        done = subprocess.run(arguments, env=environment, capture_output=True, text=True, cwd=home)
        status, seconds, megabytes = json.loads(done.stdout or "[1, 0, 0]")
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
        return Run(seconds, megabytes, output.read_bytes())


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
