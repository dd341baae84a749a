"""Where the time of a fit from files goes.

python -m benchmarks.fit_scale USERS [text|integer] [csv|parquet]
"""

import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import swaygraph
from benchmarks.measure import peak_gigabytes, print_table, run_command, timed
from swaygraph.streaming.estimates import Estimates


def main(users, ids="text", file_format="csv"):
    mathematics, small = Counter(), swaygraph.simulate(300)
    swaygraph.fit(small.edges, small.logins, small.traces)

    def clocked(method):
        def run(estimates, subject, executor):
            mathematics[getattr(subject, "basis", "degrees")] += timed(
                method, estimates, subject, executor
            ).seconds

        return run

    with tempfile.TemporaryDirectory() as folder, ExitStack() as patches:
        shape = ("--users", users, "--friends", 20, "--adoptions", 5 * int(users), "--ids", ids, "--seed", 31)
        run_command("simulate", "--out", folder, "--format", file_format, *shape)
        for name in ("learn", "measure_degrees"):
            patches.enter_context(patch.object(Estimates, name, clocked(getattr(Estimates, name))))
        fit = timed(
            swaygraph.fit, *(Path(folder, f"{name}.{file_format}") for name in ("edges", "logins", "traces"))
        )
        seconds = {"reading and mapping": fit.seconds - mathematics.total(), **mathematics}
        seconds["writing"] = timed(fit.value.save, Path(folder, "out")).seconds
    print_table(
        [
            {
                "users": users,
                "ids": ids,
                "files": file_format,
                **seconds,
                "all": sum(seconds.values()),
                "GB": peak_gigabytes(),
            }
        ]
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
