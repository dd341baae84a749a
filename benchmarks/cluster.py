"""A fit on two Dask workers against one, and against local threads: python -m benchmarks.cluster [USERS]"""

import os
import sys
import threading

import psutil
from distributed import Client

import swaygraph
from benchmarks.measure import print_table, timed
from tests.cluster import local_cluster


def main(users):
    site, small = swaygraph.simulate(users, friends=20, adoptions=5 * users, seed=11), swaygraph.simulate(300)

    def fit(site=site, **settings):
        return timed(swaygraph.fit, site.edges, site.logins, site.traces, **settings)

    fit(small)
    runs = {"two local threads": fit(workers=2)}
    for workers, name in ((1, "one Dask worker"), (2, "two Dask workers")):
        with local_cluster(workers) as cluster, Client(cluster, set_as_default=False) as client:
            fit(small, scheduler=cluster.scheduler_address)
            runs[name] = fit(scheduler=cluster.scheduler_address)
            if workers == 2:
                victim = psutil.Process(min(client.run(os.getpid).values()))
                threading.Timer(runs[name].seconds / 3, victim.kill).start()
                runs["two Dask workers, one killed"] = fit(scheduler=cluster.scheduler_address)
    local, one = runs["two local threads"].value, runs["one Dask worker"].seconds
    print_table(
        [
            {
                "run": name,
                "s": run.seconds,
                "against one worker": one / run.seconds,
                "local numbers": run.value.links.equals(local.links) and run.value.users.equals(local.users),
            }
            for name, run in runs.items()
        ]
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30_000)
