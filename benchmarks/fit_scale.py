"""Every command and Python call that needs no server, on a site of one size.

python -m benchmarks.fit_scale USERS integer|text [--cold]
"""

import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import swaygraph
from benchmarks.measure import peak_gigabytes, print_row, run_command, timed
from benchmarks.sites import apart, kernels, site_arguments, site_of
from swaygraph.streaming.estimates import Estimates

LARGEST_IN_CSV = 100_000

CALLS = {
    "Result.to_networkx": lambda result, files, user: result.to_networkx(),
    "influence_degree": lambda result, files, user: swaygraph.influence_degree(result),
    "select_seeds": lambda result, files, user: swaygraph.select_seeds(result, 50),
    "spread": lambda result, files, user: swaygraph.spread(result, user),
    "centrality": lambda result, files, user: swaygraph.centrality(result),
    "compare_rankings": lambda result, files, user: swaygraph.compare_rankings(result),
    "analyze": lambda result, files, user: swaygraph.analyze(result, files["users"]),
    "targeting": lambda result, files, user: swaygraph.targeting(result),
    "retention_value": lambda result, files, user: swaygraph.retention_value(result, [user]),
}


def write_site(folder, users, ids):
    """The files by name, and a user."""
    site = site_of(users, ids)
    paths = site.write(folder, "csv" if ids == "text" and users <= LARGEST_IN_CSV else "parquet")
    return {path.stem: path for path in paths} | {"out": folder / "out"}, site.edges["source"][0]


def fit(files):
    return swaygraph.fit(files["edges"], files["logins"], files["traces"])


def time_fit(site, warm_up):
    """Seconds in each stage, and gigabytes."""
    (files, _), mathematics = site, Counter()
    if warm_up:
        fit(warm_up[0])

    def clocked(method):
        def run(estimates, subject, executor):
            stage = getattr(subject, "basis", "degrees")
            mathematics[stage] += timed(method, estimates, subject, executor).seconds

        return run

    stages = {name: clocked(getattr(Estimates, name)) for name in ("learn", "measure_degrees")}
    with patch.multiple(Estimates, **stages):
        result, seconds, _ = timed(fit, files)
    parts = {"reading and mapping": seconds - mathematics.total(), **mathematics}
    rows = {"fit": seconds} | {f"fit: {part}": spent for part, spent in parts.items()}
    return rows | {"Result.save": timed(result.save, files["out"]).seconds}, peak_gigabytes()


def time_load(site, warm_up):
    for files, _ in filter(None, (warm_up, site)):
        seconds = timed(swaygraph.Result.load, files["out"]).seconds
    return {"Result.load": seconds}, peak_gigabytes()


def time_call(name, site, warm_up):
    for files, user in filter(None, (warm_up, site)):
        seconds = timed(CALLS[name], swaygraph.Result.load(files["out"]), files, user).seconds
    return {name: seconds}, peak_gigabytes()


def commands(site, users, ids):
    files, user = site
    saved, scratch = ("--from", files["out"]), files["out"].with_name("scratch")
    tables = [f"--{name}={files[name]}" for name in ("edges", "logins", "traces")]
    shape = ("--users", users, "--friends", 20, "--adoptions", 5 * users, "--ids", ids)
    return [
        ("simulate", "--out", scratch, "--format", files["edges"].suffix[1:], *shape),
        ("fit", *tables, "--out", files["out"]),
        ("seeds", *saved),
        ("spread", user, *saved),
        ("value", user, *saved),
        ("centrality", *saved),
        ("analyze", "--users", files["users"], *saved),
        ("report", "--out", scratch, *saved),
    ]


def main(users, ids, cold):
    with tempfile.TemporaryDirectory() as folder:
        site, warm_up = apart(write_site, Path(folder, "site"), users, ids), None
        if not cold:
            warm_up = apart(write_site, Path(folder, "small"), 100, ids)
            apart(time_fit, warm_up, None)
        for measure in ((time_fit,), (time_load,), *((time_call, name) for name in CALLS)):
            with kernels(cold):
                rows, gigabytes = apart(*measure, site, warm_up)
            for name, seconds in rows.items():
                print_row(name, seconds, gigabytes)
        for command in commands(site, users, ids):
            with kernels(cold):
                ran = run_command(*command)
            print_row(f"swaygraph {command[0]}", ran.seconds, ran.gigabytes)


if __name__ == "__main__":
    main(**vars(site_arguments(__doc__)))
