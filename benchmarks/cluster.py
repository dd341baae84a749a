"""A fit on two Dask workers against one, and against local threads: python -m benchmarks.cluster [USERS]"""

import os
import sys
import threading
import time

import psutil
from distributed import Client

import swaygraph
from benchmarks.measure import print_table, timed
from swaygraph.api import fit_tables
from swaygraph.compute import ComputeOptions, open_executor
from swaygraph.files.options import ReadOptions
from swaygraph.streaming.estimate_options import EstimateOptions
from tests.cluster import local_cluster

DISTRIBUTED_TASKS = ("Fitting log-ins", "Influence degree")


def fit(site, scheduler=None):
    """The result, its seconds, and those spent on the tasks that a cluster takes."""
    starts, ends = [], []

    def note(task, done, total):
        if task in DISTRIBUTED_TASKS and done in (0, total):
            (ends if done else starts).append(time.perf_counter())

    sources = {"edges": site.edges, "logins": site.logins, "traces": site.traces}
    with open_executor(ComputeOptions(scheduler=scheduler), note) as executor:
        result, seconds, _ = timed(fit_tables, sources, EstimateOptions(), ReadOptions(), executor)
    return result, seconds, sum(ends) - sum(starts)


def main(users):
    site = swaygraph.simulate(users, friends=20, adoptions=5 * users, seed=11)
    small = swaygraph.simulate(300)
    fit(small)
    runs = {"two local threads": fit(site)}
    for workers, name in ((1, "one Dask worker"), (2, "two Dask workers")):
        with local_cluster(workers) as cluster, Client(cluster, set_as_default=False) as client:
            fit(small, cluster.scheduler_address)
            runs[name] = fit(site, cluster.scheduler_address)
            if workers == 2:
                victim = psutil.Process(min(client.run(os.getpid).values()))
                threading.Timer(runs[name][1] * 0.4, victim.kill).start()
                runs["two Dask workers, one killed"] = fit(site, cluster.scheduler_address)
    local, (_, whole_on_one, tasks_on_one) = runs["two local threads"][0], runs["one Dask worker"]
    rows = [
        {
            "run": name,
            "ego fits and degrees, s": tasks,
            "against one worker": tasks_on_one / tasks,
            "whole fit, s": whole,
            "whole, against one worker": whole_on_one / whole,
            "local numbers": result.links.equals(local.links) and result.users.equals(local.users),
        }
        for name, (result, whole, tasks) in runs.items()
    ]
    print_table(rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30_000)
