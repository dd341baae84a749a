"""A fit on two Dask workers against one, and against local threads: python -m benchmarks.cluster [USERS]"""

import os
import sys
import threading

import psutil
from distributed import Client

import swaygraph
from benchmarks.measure import print_table, timed
from tests.cluster import local_cluster


def fit(site, topics, scheduler=None):
    return timed(
        swaygraph.fit, site.edges, scheduler=scheduler, **{topic: getattr(site, topic) for topic in topics}
    )


def compare(site, small, topics):
    runs = {"two local threads": fit(site, topics)}
    for workers, name in ((1, "one Dask worker"), (2, "two Dask workers")):
        with local_cluster(workers) as cluster, Client(cluster, set_as_default=False) as client:
            fit(small, topics, cluster.scheduler_address)
            runs[name] = fit(site, topics, cluster.scheduler_address)
            if workers == 2:
                victim = psutil.Process(min(client.run(os.getpid).values()))
                threading.Timer(runs[name].seconds * 0.4, victim.kill).start()
                runs["two Dask workers, one killed"] = fit(site, topics, cluster.scheduler_address)
    local = runs["two local threads"].value
    return [
        {
            "from": " and ".join(topics),
            "run": name,
            "whole fit, s": seconds,
            "against one worker": runs["one Dask worker"].seconds / seconds,
            "local numbers": result.links.equals(local.links) and result.users.equals(local.users),
        }
        for name, (result, seconds, _) in runs.items()
    ]


def main(users):
    site, small = swaygraph.simulate(users, friends=20, adoptions=5 * users, seed=11), swaygraph.simulate(300)
    fit(small, ("logins", "traces"))
    for topics in (("logins",), ("logins", "traces")):
        print_table(compare(site, small, topics))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
