"""Independent answers for small cases, from the definition of the independent cascade model."""

import numpy as np
import polars as pl


def frame(links):
    return pl.DataFrame(
        links, schema={"source": pl.Int64, "target": pl.Int64, "weight": pl.Float64}, orient="row"
    )


def random_links(seed, size=7, count=13):
    """A small graph with cycles, in which every user is named, one link is certain and one is dead."""
    rng = np.random.default_rng(seed)
    ring = [(user, (user + 1) % size) for user in range(size)]
    others = [(a, b) for a in range(size) for b in range(size) if a != b and (a, b) not in ring]
    pairs = ring + [others[index] for index in rng.permutation(len(others))[: count - size]]
    weights = rng.permutation([1.0, 0.0, *rng.uniform(0.05, 0.8, count - 2)])
    return [(*pair, float(weight)) for pair, weight in zip(pairs, weights, strict=True)]


class Worlds:
    """Every way in which the links can be live or dead."""

    def __init__(self, links):
        sources, targets, weights = (np.array(column) for column in zip(*links, strict=True))
        self.size = max(sources.max(), targets.max()) + 1
        live = (np.arange(2 ** len(links))[:, None] >> np.arange(len(links))) & 1
        self.chances = np.where(live, weights, 1 - weights).prod(axis=1)
        steps = np.tile(np.eye(self.size), (len(live), 1, 1))
        steps[:, sources, targets] = live
        self.reaches = np.linalg.matrix_power(steps, self.size) > 0

    def spread(self, seeds, audience=slice(None)):
        return float(self.chances @ self.reaches[:, list(seeds)].any(axis=1)[:, audience].sum(axis=1))

    def degrees(self):
        return np.array([self.spread([user]) for user in range(self.size)])


def clique(first, size, weight):
    users = range(first, first + size)
    return [(source, target, weight) for source in users for target in users if source != target]


def clique_degree(size, weight):
    """The mean final size of the Reed-Frost epidemic, from its chain of binomials."""
    from scipy.stats import binom

    chances = np.zeros((size, size + 1))  # by users not yet reached, and users just reached
    chances[size - 1, 1] = 1
    for left in range(size - 1, -1, -1):
        for active in np.flatnonzero(chances[left, 1:]) + 1:
            fresh = np.arange(left + 1)
            chances[left - fresh, fresh] += chances[left, active] * binom.pmf(
                fresh, left, 1 - (1 - weight) ** active
            )
    return chances[:, 0] @ (size - np.arange(size))


def friendships(size, friends, weight, seed=0):
    """Random friendships, with the same probability in both directions."""
    pairs = np.random.default_rng(seed).integers(size, size=(size * friends // 2, 2))
    return pl.DataFrame(np.vstack((pairs, pairs[:, ::-1])), schema=["source", "target"]).with_columns(
        weight=pl.lit(weight, pl.Float64)
    )
