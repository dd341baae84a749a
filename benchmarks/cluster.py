"""A fit on two Dask workers against one, and against local threads.

python -m benchmarks.cluster [USERS [ROUNDS]]

It takes medians, since single runs on shared cores differ by more than the margin to the target.
"""

import os
import sys
import threading
from statistics import median

import psutil
from distributed import Client

import swaygraph
from benchmarks.measure import print_table, timed
from tests.cluster import local_cluster


def fit(site, topics, scheduler=None):
    return timed(
        swaygraph.fit, site.edges, scheduler=scheduler, **{topic: getattr(site, topic) for topic in topics}
    )


def on_cluster(workers, site, small, topics, kill_after=None):
    with local_cluster(workers) as cluster, Client(cluster, set_as_default=False) as client:
        fit(small, topics, cluster.scheduler_address)
        if kill_after:
            victim = psutil.Process(min(client.run(os.getpid).values()))
            threading.Timer(kill_after, victim.kill).start()
        return fit(site, topics, cluster.scheduler_address)


def compare(site, small, topics, repeats):
    local = fit(site, topics)
    rounds = [[on_cluster(workers, site, small, topics) for workers in (1, 2)] for _ in range(repeats)]
    one, two = zip(*rounds, strict=True)
    runs = {
        "one Dask worker": one,
        "two Dask workers": two,
        "two Dask workers, one killed": [on_cluster(2, site, small, topics, kill_after=two[0].seconds * 0.4)],
        "two local threads": [local],
    }
    print("Each round's ratio:", *(f"{single.seconds / double.seconds:.2f}" for single, double in rounds))
    return [
        {
            "from": " and ".join(topics),
            "run": name,
            "whole fit, median s": median_seconds(fits),
            "against one worker": median_seconds(one) / median_seconds(fits),
            "local numbers": all(agree(run.value, local.value) for run in fits),
        }
        for name, fits in runs.items()
    ]


def median_seconds(fits):
    return median(run.seconds for run in fits)


def agree(result, other):
    return result.links.equals(other.links) and result.users.equals(other.users)


def main(users=100_000, repeats=5):
    site, small = swaygraph.simulate(users, friends=20, adoptions=5 * users, seed=11), swaygraph.simulate(300)
    fit(small, ("logins", "traces"))
    for topics in (("logins",), ("logins", "traces")):
        print_table(compare(site, small, topics, repeats))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
