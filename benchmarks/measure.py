"""What every benchmark shares: clocks, peak memory and a Markdown table."""

import os
import resource
import subprocess
import sys
import time
from typing import NamedTuple


class Timed(NamedTuple):
    value: object
    seconds: float
    cpu_seconds: float


def timed(function, *arguments, **keywords):
    wall, cpu = time.perf_counter(), time.process_time()
    value = function(*arguments, **keywords)
    return Timed(value, time.perf_counter() - wall, time.process_time() - cpu)


class Ran(NamedTuple):
    output: str
    seconds: float
    gigabytes: float


def run_command(*arguments, variables=None):
    """Run `swaygraph` as a process of its own, for its stdout, its time and its peak memory."""
    command, started = [sys.executable, "-m", "swaygraph", *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(
        command, env=os.environ | (variables or {}), stdout=subprocess.PIPE, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return Ran(output, time.perf_counter() - started, usage.ru_maxrss / 2**20)


def peak_gigabytes():
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def print_table(rows):
    """Print dictionaries that share their keys."""
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    for line in lines:
        print_row(*line)
    print()


def print_row(*cells):
    texts = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
