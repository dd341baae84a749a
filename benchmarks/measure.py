"""What every benchmark shares: clocks, peak memory and a Markdown table."""

import resource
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


def peak_gigabytes():
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def print_table(rows):
    """Print dictionaries that share their keys."""
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    for line in lines:
        print("|", " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in line), "|")
    print(flush=True)
