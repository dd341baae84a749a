"""Start-up, cold and warm: python -m benchmarks.starts DATA"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import print_table, run_command


def main(data):
    with tempfile.TemporaryDirectory() as folder:
        tables = {name: f"--{name}={data / 'ciao' / name}.csv.gz" for name in ("edges", "logins", "traces")}
        fit = ("fit", "--directed", "--out", Path(folder, "out"), tables["edges"], tables["traces"])
        steps = {
            "--help": ("--help",),
            "the first fit of ciao, both bases, compiling": (*fit, tables["logins"]),
            "a warm fit of ciao, both bases": (*fit, tables["logins"]),
            "a warm fit of ciao, traces": fit,
            "the same with --no-report": (*fit, "--no-report"),
        }
        kernels = {"NUMBA_CACHE_DIR": str(Path(folder, "kernels"))}
        print_table(
            [
                {"run": step, "s": run_command(*arguments, variables=kernels).seconds}
                for step, arguments in steps.items()
            ]
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
