"""A cluster changes no number."""

import os
import pickle

import numpy as np
import psutil
import pytest
from distributed import Client

from swaygraph.api import fit_tables
from swaygraph.compute import ComputeOptions, open_executor
from swaygraph.core.logins.activity import Activity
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


@pytest.mark.parametrize("highest", [0, 255, 256, 70_000, 2**33])
def test_counts_reach_a_cluster_unchanged(highest):
    sent = Activity(np.float32([[0, highest]]), np.ones(2), 7, np.ones((1, 2)))
    arrived = pickle.loads(pickle.dumps(sent))
    assert arrived.counts.dtype == np.float32
    assert all(map(np.array_equal, arrived, sent))
