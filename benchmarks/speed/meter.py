"""Runs a command, and prints its exit status, seconds and peak megabytes: `meter.py OUTPUT COMMAND...`.

Linux counts the starting process's memory into its child's peak, so this small process starts each command.
"""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

_SECONDS_BETWEEN_LOOKS = 0.1


def family(pid):
    found = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            found += family(child)
    return found


def share_of_memory(pid):
    """Its proportional set size in megabytes, in which a page that two processes share counts half for each."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 2**10


def watch(pid, sums):
    """The kernel keeps the peak of one process. That of several together has to be looked for."""
    while True:
        with suppress(OSError):
            if len(processes := family(pid)) > 1:
                sums.append(sum(map(share_of_memory, processes)))
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def main(output, *command):
    sums = []
    with Path(output).open("wb") as file:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=file)
        threading.Thread(target=watch, args=(child.pid, sums), daemon=True).start()
        _, status, used = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    largest = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps([os.waitstatus_to_exitcode(status), seconds, max([largest, *sums])]))


main(*sys.argv[1:])
