"""A cluster changes no number."""

import os

import psutil
from distributed import Client

from swaygraph.api import fit_tables
from swaygraph.compute import ComputeOptions, open_executor
from swaygraph.files.options import ReadOptions
from swaygraph.streaming.estimate_options import EstimateOptions
from tests.cluster import local_cluster


def test_two_workers_give_the_local_numbers_though_one_is_killed(site, result):
    sources = {"edges": site.edges, "logins": site.logins, "traces": site.traces}
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        doomed = [psutil.Process(min(client.run(os.getpid).values()))]

        def kill_a_worker_in_mid_task(task, done, total):
            if doomed and 0 < done < total:
                doomed.pop().kill()

        with open_executor(
            ComputeOptions(scheduler=cluster.scheduler_address), kill_a_worker_in_mid_task
        ) as executor:
            remote = fit_tables(sources, EstimateOptions(), ReadOptions(), executor)
    assert not doomed
    assert remote.links.equals(result.links)
    assert remote.users.equals(result.users)
