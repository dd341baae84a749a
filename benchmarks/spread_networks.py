"""The networks of the spread benchmarks, and cynetdiff's model of each."""

from array import array
from pathlib import Path

import numpy as np

from swaygraph.core.network import Network
from swaygraph.files.tables import read_edges
from swaygraph.streaming.users import index_network
from swaygraph.streaming.window_options import DirectionOptions

BY_IN_DEGREE = "1/in-degree"


def read_network(folder, name):
    edges = read_edges(Path(folder, name, "edges.csv.gz")).frame
    return index_network(edges, DirectionOptions(directed=name == "anybeat"))[1]


def random_network(users, friends=20):
    """Friend counts follow a power law, and friends lie anywhere in memory."""
    rng = np.random.default_rng(0)
    place = rng.permutation(users).astype(np.int32)
    first, second = (
        place[(users * rng.random(users * friends // 2) ** 2).astype(np.int32)] for _ in range(2)
    )
    return Network.from_links(np.arange(users, dtype=np.uint64), np.r_[first, second], np.r_[second, first])


def probabilities_of(network, p):
    if p == BY_IN_DEGREE:
        return 1 / np.diff(network.offsets)[network.targets]
    return np.full(len(network.sources), p)


def cynetdiff_model(network, probabilities):
    from cynetdiff.models import IndependentCascadeModel

    order = network.out_links
    starts, targets = array("I", network.out_offsets[:-1]), array("I", network.targets[order])
    return IndependentCascadeModel(starts, targets, activation_probs=array("f", probabilities[order]), rng=0)
