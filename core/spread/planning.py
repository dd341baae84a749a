"""Divides the work of an influence-degree sample, from a small pilot that is then thrown away."""

from typing import NamedTuple

import numpy as np

from swaygraph.core.arrays import Floats, Longs
from swaygraph.core.spread.forward import Campaign, simulate
from swaygraph.core.spread.links import Links
from swaygraph.core.spread.tally import CORE, REST, Design, tally_sets
from swaygraph.core.spread.walk import LANES, Roots

TOP_USERS = 50

_PILOT_SETS = 4096
_PILOT_LARGE_SETS = 48
_PILOT_CASCADES = 16
_SIGHTINGS_IN_CORE = 3
_LARGE_WORK = 2.0
"""The work for each kind of large set, as a multiple of the work for the small ones."""
_FORWARD_WORK = 0.25
_ENOUGH_CORE_SETS = 7.6 * LANES
_ENOUGH_CORE_WORK = 5e6
"""A pass finishes no more core sets once it has both this many and this much work in them."""


class Plan(NamedTuple):
    links: Links
    design: Design
    anchors: Campaign
    """The likely top users. Their joint reach is measured both ways, which shows the shared error."""
    cascades_a_pass: float
    work_a_pass: float


def make_plan(against: Links, along: Links, *keys: int) -> Plan:
    size = against.size
    roots = Roots(np.arange(size, dtype=np.uint32), _PILOT_SETS / size)
    blind = Design(np.zeros(size, np.bool_), np.zeros(2), roots.users[:0])

    paused = tally_sets(against, roots, blind, *keys).paused
    shares = _pilot_shares(paused)
    survey = tally_sets(against, roots, blind._replace(kept_shares=shares), *keys)
    core = survey.hits * shares[REST] >= _SIGHTINGS_IN_CORE
    anchors = np.lexsort((-along.load, -survey.hits))[:TOP_USERS].astype(np.uint32)

    design = Design(core, np.zeros(2), anchors)
    work_a_set = survey.large_work[REST] / max(shares[REST] * paused[REST], 1)
    kept_shares, work = _kept_shares(against, roots, design, work_a_set, keys)

    campaign = Campaign.at_once(along, anchors, np.ones(size, np.bool_))
    cascades = _FORWARD_WORK * work * _PILOT_CASCADES / simulate(campaign, _PILOT_CASCADES, *keys).work
    return Plan(
        against, design._replace(kept_shares=kept_shares), campaign, cascades, work * (1 + _FORWARD_WORK)
    )


def _pilot_shares(paused: Longs) -> Floats:
    return np.minimum(1.0, _PILOT_LARGE_SETS / np.maximum(paused, 1))


def _kept_shares(
    links: Links, roots: Roots, design: Design, work_a_set: float, keys: tuple[int, ...]
) -> tuple[Floats, float]:
    """The share of each kind of paused set to finish, and the work that a pass then takes."""
    paused = tally_sets(links, roots, design, *keys).paused
    shares = _pilot_shares(paused)
    shares[CORE] = 0
    pilot = tally_sets(links, roots, design._replace(kept_shares=shares), *keys)
    # One more set than was seen, as a kind that the pilot missed may yet be costly.
    full_work = work_a_set + np.array([paused[CORE] * work_a_set, pilot.large_work[REST] / shares[REST]])
    kept = np.minimum(1.0, _LARGE_WORK * max(pilot.small_work, _PILOT_SETS) / np.maximum(full_work, 1))
    enough = max(_ENOUGH_CORE_SETS * work_a_set, _ENOUGH_CORE_WORK) * roots.passes
    kept[CORE] = min(kept[CORE], enough / max(full_work[CORE], 1))
    return kept, float(pilot.small_work + kept @ full_work) / roots.passes
