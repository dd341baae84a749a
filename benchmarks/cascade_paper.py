"""The paper's experiment, and the speed of its EM: python -m benchmarks.cascade_paper DATA_FOLDER"""

import sys
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.measure import print_table, timed
from swaygraph.core.simulation_cascades import ONE_STEP, Events, run_cascades
from swaygraph.files.tables import read_edges
from swaygraph.streaming.users import index_network
from swaygraph.streaming.window_options import DirectionOptions
from tests.cascades.worlds import World

NETWORKS = {"anybeat": (0.1, True), "ca-hepph": (0.01, False)}
CASCADES = (20, 40, 60, 80, 100)
REPEATS = 10


def experiment(network, p, cascades, seed):
    """Each cascade starts at one user, chosen at random."""
    truth = np.full(len(network.sources), p)
    starters = np.random.default_rng(seed).integers(network.size, size=cascades, dtype=np.int32)
    finders = Events(np.arange(cascades, dtype=np.int32), starters, np.zeros(cascades))
    events = run_cascades(network, truth, finders, ONE_STEP, limit=cascades * network.size, seed=seed)
    return World(network, events, truth, np.nan, stepwise=True)


def relative_error(world):
    site, _ = world.fit(model="paper", probability_per="site")
    return abs(site.shared.summary()["sharedProbability"] / world.truth[0] - 1)


def scipy_em(world):
    """The same per-link EM in NumPy and SciPy, until no probability moves by 1e-6."""
    network, (cascades, users, steps) = world.network, world.events
    attempts, parents = np.zeros(len(network.sources)), []
    for cascade in np.unique(cascades):
        step = np.full(network.size, np.inf)
        step[users[cascades == cascade]] = steps[cascades == cascade]
        sent, received = step[network.sources], step[network.targets]
        attempts += sent < received
        links = np.flatnonzero((sent + 1 == received) & (sent < np.inf))
        children = np.unique(network.targets[links], return_inverse=True)[1]
        parents.append(
            sparse.csr_array(
                (np.ones(len(links)), (children, links)), (children.max(initial=-1) + 1, len(attempts))
            )
        )
    parents = sparse.vstack(parents).tocsc()
    live = np.flatnonzero(np.diff(parents.indptr))  # the other links fall to 0 at once
    parents, p = parents[:, live], np.zeros(len(attempts))
    own, moved = np.full(len(live), 0.5), 1
    while moved >= 1e-6:
        chances = -np.expm1(parents @ np.log1p(-np.minimum(own, 1 - 1e-15)))
        updated = own * (parents.T @ (1 / chances)) / attempts[live]
        own, moved = updated, np.abs(updated - own).max()
    p[live] = own
    return p


def speed(name, world):
    ours, peer = timed(world.fit, model="paper"), timed(scipy_em, world)
    links = ours.value[1]
    return {
        "Network": name,
        "Events": len(world.events.when),
        "Ours, s": ours.cpu_seconds,
        "SciPy, s": peer.cpu_seconds,
        "Ratio": peer.cpu_seconds / ours.cpu_seconds,
        "Mean difference in p": np.abs(links.weight - peer.value)[links.evidence > 0].mean(),
    }


def main(folder):
    errors, speeds = [], []
    for name, (p, directed) in NETWORKS.items():
        edges = read_edges(Path(folder, name, "edges.csv.gz")).frame
        _, network = index_network(edges, DirectionOptions(directed=directed))
        row = {"Network": name, "p": p}
        for count in CASCADES:
            row[count] = np.mean(
                [relative_error(experiment(network, p, count, seed)) for seed in range(REPEATS)]
            )
        errors.append(row)
        speeds.append(speed(name, experiment(network, p, CASCADES[0], 0)))
    print_table(errors)
    print_table(speeds)


if __name__ == "__main__":
    main(*sys.argv[1:])
