"""The reader against bare polars and pandas, on large clean files.

python -m benchmarks.reading [--scale 0.1]
"""

import argparse
import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import peak_gigabytes, print_table, timed
from swaygraph.files.tables import read_edges, read_logins

USERS = 1_000_000
FIRST_SECOND, SECONDS = 1_735_689_600, 91 * 86_400
CASES = {"edges.csv": 20_000_000, "logins.parquet": 60_000_000, "logins.csv": 10_000_000}


def write_input(path, rows):
    random = np.random.default_rng(0)
    users = random.integers(USERS, size=rows)
    if path.stem == "edges":
        frame = pl.DataFrame({"source": users, "target": random.integers(USERS, size=rows)})
    else:
        times = pl.Series((FIRST_SECOND + random.integers(SECONDS, size=rows)) * 10**6)
        frame = pl.DataFrame({"user": users, "time": times.cast(pl.Datetime("us", "UTC"))})
    if path.suffix == ".csv":
        frame.write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    else:
        frame.write_parquet(path)


def with_swaygraph(path):
    return (read_edges if path.stem == "edges" else read_logins)(path).frame


def with_polars(path):
    """Told the layout, it checks nothing, and gives the same text ids and times."""
    if path.suffix == ".parquet":
        return pl.scan_parquet(path).cast({"user": pl.String}).collect()
    return pl.read_csv(
        path, infer_schema=False, schema_overrides=_time_column(path, pl.Datetime("us", "UTC"))
    )


def with_pandas(path):
    import pandas as pd

    if path.suffix == ".parquet":
        return pd.read_parquet(path).astype({"user": str})
    frame = pd.read_csv(path, dtype=str)
    return frame.assign(**_time_column(path, lambda frame: pd.to_datetime(frame["time"], format="ISO8601")))


def _time_column(path, value):
    return {"time": value} if path.stem == "logins" else {}


def measured(reader, path, rows):
    run = timed(reader, path)
    assert len(run.value) == rows
    return run.seconds, peak_gigabytes()


def in_new_process(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def compare(path, rows):
    in_new_process(write_input, path, rows)
    row = {"file": path.name, "rows": f"{rows:,}"}
    for name, reader in {"swaygraph": with_swaygraph, "polars": with_polars, "pandas": with_pandas}.items():
        tries = 1 if name == "pandas" else 3
        seconds, gigabytes = min(in_new_process(measured, reader, path, rows) for _ in range(tries))
        row[name] = f"{seconds:.2f} s, {gigabytes:.2f} GB"
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory() as folder:
        print_table([compare(Path(folder, name), int(rows * scale)) for name, rows in CASES.items()])
