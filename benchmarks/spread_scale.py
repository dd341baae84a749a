"""Large random networks, on all cores: python -m benchmarks.spread_scale USERS P..."""

import sys

import numpy as np

from benchmarks.measure import peak_gigabytes, print_table, timed
from benchmarks.spread_networks import BY_IN_DEGREE, probabilities_of, random_network
from swaygraph.compute import ComputeOptions, open_executor
from swaygraph.core.spread.degree import influence_degree
from swaygraph.core.spread.options import SpreadOptions


def measure(network, p, executor):
    run = timed(influence_degree, network, probabilities_of(network, p), SpreadOptions(), executor)
    degree, error = run.value
    return {
        "Users": network.size,
        "p": p,
        "Highest degree": round(degree.max()),
        "Seconds": run.seconds,
        "Standard error, %": 100 * np.median(error / degree),
        "Top 50, %": 100 * np.median((error / degree)[np.argsort(-degree)[:50]]),
        "Peak GB": peak_gigabytes(),
    }


def main(users, *choices):
    choices = [p if p == BY_IN_DEGREE else float(p) for p in choices]
    network = random_network(int(users))
    with open_executor(ComputeOptions()) as executor:
        measure(random_network(1000), 0.1, executor)
        for p in choices:
            print_table([measure(network, p, executor)])


if __name__ == "__main__":
    main(*sys.argv[1:])
