"""Times a command as a whole, cold process."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

_METER = Path(__file__).with_name("meter.py")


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
        arguments = [sys.executable, "-P", _METER, *map(str, (output, *command))]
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
