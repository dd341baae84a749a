"""Traces with known probabilities, for the cascade benchmarks and tests."""

from typing import NamedTuple

import numpy as np

from swaygraph.core.cascades.fit import fit_targets, learn_site
from swaygraph.core.cascades.options import CascadeOptions
from swaygraph.core.cascades.traces import Traces
from swaygraph.core.executors import SERIAL
from swaygraph.core.network import Network
from swaygraph.core.simulation import draw_friendships
from swaygraph.core.simulation_cascades import (
    ONE_STEP,
    Delays,
    Events,
    draw_finders,
    plant_probabilities,
    run_cascades,
)

HOUR, DAY = 3600.0, 86400.0
HOURS = Delays(median=3 * HOUR, spread=0.7)

PROBABILITIES = {
    "equal": lambda network, rng: np.full(len(network.sources), 0.05),
    "skewed": lambda network, rng: rng.beta(2, 38, len(network.sources)),
    "flat": lambda network, rng: rng.uniform(0.02, 0.2, len(network.sources)),
    "by sender": lambda network, rng: rng.beta(2, 38, network.size)[network.sources],
    "mostly zero": plant_probabilities,
}


class World(NamedTuple):
    network: Network
    events: Events
    truth: np.ndarray
    clock: float
    stepwise: bool = False

    @property
    def traces(self):
        return Traces.build(self.network.size, *self.events, self.stepwise)

    def fit(self, executor=SERIAL, **settings):
        """The site, and the estimates of all links."""
        options, traces = CascadeOptions(**settings), self.traces
        site = learn_site(self.network, traces, self.clock, options, executor)
        return site, fit_targets(
            self.network, traces, self.clock, site, self.network.users, options, executor
        )

    def keeping(self, rows):
        return self._replace(events=Events(*(column[rows] for column in self.events)))


def planted(
    probabilities="skewed", *, users=2000, friends=8, events=60_000, delays=HOURS, finders=3, days=60, seed=0
):
    """Cascades start all through the days, so the clock finds the last ones running."""
    rng = np.random.default_rng(seed)
    network = draw_friendships(users, friends, rng)
    truth = PROBABILITIES[probabilities](network, rng)
    stepwise = delays == ONE_STEP
    starts = np.zeros(events) if stepwise else rng.uniform(0, days * DAY, events)
    found = draw_finders(users, starts, finders, 2 if stepwise else 2 * DAY, rng)
    found = found._replace(when=np.floor(found.when))
    world = World(
        network,
        run_cascades(network, truth, found, delays, limit=events, seed=seed),
        truth,
        days * DAY,
        stepwise,
    )
    return world.keeping(world.events.when < world.clock)


def coincidences(*, users=1000, cascades=1000, bursts=1, joiners=0, seed=0):
    """Cascades that ignore the graph, with heavy tails of size and appetite. Joiners adopt everything."""
    rng = np.random.default_rng(seed)
    network = draw_friendships(users, 20, rng)
    appetite = rng.lognormal(0, 1, users) * np.sqrt(np.diff(network.offsets))
    sizes = np.minimum(2 + 8 * rng.pareto(1.5, cascades), users / 2).astype(int)
    cascade = np.append(np.repeat(np.arange(cascades), sizes), np.tile(np.arange(cascades), joiners))
    user = np.append(
        rng.choice(users, sizes.sum(), p=appetite / appetite.sum()), np.repeat(np.arange(joiners), cascades)
    )
    peaks = rng.uniform(0, 100 * DAY, (cascades, 1)) + rng.uniform(0, 30 * DAY, (cascades, bursts))
    when = peaks[cascade, rng.integers(bursts, size=len(user))] + rng.exponential(DAY, len(user))
    return World(network, Events(cascade, user, when), np.zeros(len(network.sources)), when.max())


def coverage(links, truth):
    return float(np.mean((links.low <= truth) & (truth <= links.high)))


def by_hand(links, events, *, stepwise=False, clock=None, groups=None):
    """From (source, target) and (cascade, user, when) tuples."""
    sources, targets = np.int32(links).T
    digests = np.arange(np.max(links) + 1, dtype=np.uint64)
    network = Network.from_links(digests, sources, targets, groups and np.int32(groups))
    cascades, users, when = np.reshape(events, (-1, 3)).T
    events = Events(cascades.astype(np.int32), users.astype(np.int32), when.astype(float))
    return World(network, events, None, when.max(initial=0) if clock is None else clock, stepwise)


def pairs(network):
    return list(zip(network.sources.tolist(), network.targets.tolist(), strict=True))
