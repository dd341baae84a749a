"""Slow twins, written from the formulas with dictionaries and loops."""

import itertools
import math
from collections import Counter, defaultdict


def first_events(events):
    """{cascade: {user: when}}"""
    cascades = defaultdict(dict)
    for cascade, user, when in zip(*(column.tolist() for column in events), strict=True):
        cascades[cascade][user] = min(when, cascades[cascade].get(user, math.inf))
    return list(cascades.values())


def parents_of(user, steps, links):
    return [(v, w) for v, w in links if w == user and steps.get(v) == steps[user] - 1]


def failed(link, steps):
    """The source was active, and the target was still inactive one step later."""
    return link[0] in steps and steps.get(link[1], math.inf) > steps[link[0]] + 1


def em_step(p, cascades, pool_of):
    """p[v,w] <- (sum over M+ of p / P) / (|M+| + |M-|), with both sums taken over a pool of links."""
    above, below = Counter(), Counter()
    for steps in cascades:
        for user in steps:
            parents = parents_of(user, steps, p)
            chance = 1 - math.prod(1 - p[link] for link in parents)
            for link in parents:
                above[pool_of[link]] += p[link] / chance
                below[pool_of[link]] += 1
        below.update(pool_of[link] for link in p if failed(link, steps))
    return {link: above[pool] / below[pool] if below[pool] else math.nan for link, pool in pool_of.items()}


def em(cascades, pool_of, iterations):
    p = dict.fromkeys(pool_of, 0.5)
    for _ in range(iterations):
        p = em_step(p, cascades, pool_of)
    return p


def log_likelihood(p, cascades):
    total = 0.0
    for steps in cascades:
        total += sum(math.log(1 - p[link]) for link in p if failed(link, steps))
        for parents in filter(None, (parents_of(user, steps, p) for user in steps)):
            total += math.log(1 - math.prod(1 - p[link] for link in parents))
    return total


def exact_posterior(shapes, rates, densities):
    """Each cause's mean rate and chance of any adoption, summed over every way to assign the adoptions.

    `rates` include the exposure, and `densities[event][cause]` is 0 where the cause is no candidate.
    """
    causes, total = range(len(shapes)), 0.0
    means, chances = [0.0] * len(shapes), [0.0] * len(shapes)
    for assignment in itertools.product(causes, repeat=len(densities)):
        counts = Counter(assignment)
        weight = math.prod(row[cause] for row, cause in zip(densities, assignment, strict=True))
        weight *= math.prod(math.gamma(shapes[c] + counts[c]) / rates[c] ** counts[c] for c in causes)
        total += weight
        for cause in causes:
            means[cause] += weight * (shapes[cause] + counts[cause]) / rates[cause]
            chances[cause] += weight * (counts[cause] > 0)
    return [mean / total for mean in means], [chance / total for chance in chances]
