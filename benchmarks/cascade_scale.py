"""A full pass, influence degrees, and refits for single cascades: python -m benchmarks.cascade_scale USERS"""

import sys

import numpy as np

from benchmarks.measure import peak_gigabytes, print_table, timed
from swaygraph.compute import ComputeOptions, open_executor
from swaygraph.core.cascades.fit import fit_targets
from swaygraph.core.cascades.options import CascadeOptions
from swaygraph.core.spread.degree import influence_degree
from swaygraph.core.spread.options import SpreadOptions
from tests.cascades.worlds import HOURS, planted

NEW_CASCADES = 100


def refit(world, traces, site, events, executor):
    """What the service does for new events: add them, and refit the links into all whom they concern."""
    traces, targets = traces.extended(*events), world.network.audience(events.users)
    return len(
        fit_targets(world.network, traces, world.clock, site, targets, CascadeOptions(), executor).weight
    )


def measure(users, executor):
    world = planted(
        "mostly zero", users=users, friends=21, events=int(5.1 * users), delays=HOURS, finders=5, days=91
    )
    known = world.keeping(world.events.cascades >= NEW_CASCADES)
    fit = timed(known.fit, executor)
    site, links = fit.value
    degrees = timed(influence_degree, world.network, links.weight, SpreadOptions(), executor)
    gigabytes, traces = peak_gigabytes(), known.traces
    news = (world.keeping(world.events.cascades == cascade).events for cascade in range(NEW_CASCADES))
    refits = [timed(refit, world, traces, site, events, executor) for events in news]
    return {
        "Users": users,
        "Links": len(links.weight),
        "Events": len(known.events.when),
        "Fit, s": fit.seconds,
        "Influence degrees, s": degrees.seconds,
        "Peak GB": gigabytes,
        "Error of mean p, %": 100 * (links.weight.mean() / world.truth.mean() - 1),
        "Refit, median ms": 1000 * np.median([run.seconds for run in refits]),
        "Refit, 95th percentile ms": 1000 * np.quantile([run.seconds for run in refits], 0.95),
        "Links refitted, median": int(np.median([run.value for run in refits])),
    }


def main(users):
    with open_executor(ComputeOptions()) as executor:
        measure(1000, executor)  # loads the kernels
        print_table([measure(int(users), executor)])


if __name__ == "__main__":
    main(*sys.argv[1:])
