"""Turns traces into what each link into some targets tried, and into what those targets saw of the crowd.

Durations are counted in ticks and fall in bins that double: bin 0 is the first tick, and bin k ends at
2**k ticks. A *spell* of waiting is stored as weights on the two edges of its bin, so that a row of
spells times a cumulative curve is the sum of that curve over the spells.

No link is walked cascade by cascade: the cost is that of reading each source's events once.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from swaygraph.core.arrays import Bools, Digests, Floats, Ints, Longs, offsets_of, spans
from swaygraph.core.cascades.traces import Adoptions, Traces
from swaygraph.core.instructions import prefetch
from swaygraph.core.kernels import helper, kernel
from swaygraph.core.network import Network

CROWD, STEADY = 0, 1
"""The two kinds of background: prompted by any adopter, friend or not, and by the cascade's age alone."""

_BATCH_ROWS = 40_000
_ROUNDING = 1e-4
_LOOK_AHEAD = 6
_ROWS_IN_A_CACHE_LINE = 8


class Ruler(NamedTuple):
    """How durations are measured."""

    tick: float
    bins: int
    clock: float
    stepwise: bool


class Tries(NamedTuple):
    """The links into some targets whose source adopted anything, and the targets' own events."""

    links: Longs
    attempts: Ints
    """For each link, the cascades in which its source adopted while its target had not."""
    waits: Floats
    """For each link, the spells from each attempt to the target's adoption, or else to the clock."""
    event_offsets: Longs
    """Where each target's events start."""
    parent_offsets: Longs
    """Where each event's parents start: the links that could have caused it."""
    parents: Ints
    """Positions in `links`."""
    delay_bins: Ints

    @property
    def children(self) -> Longs:
        """The event of each parent."""
        return np.repeat(np.arange(len(self.parent_offsets) - 1), np.diff(self.parent_offsets))

    @property
    def prompted(self) -> Bools:
        """Whether each event has a parent."""
        return np.diff(self.parent_offsets) > 0


class Surroundings(NamedTuple):
    """The background at each event of some targets. Both arrays are [events, 2 kinds, bins + 1]."""

    prompts: Floats
    """How many earlier adopters (or starts of the cascade) lie in each bin of time before the event."""
    missed: Floats
    """The spells from the event to the clock, in which the user could not adopt again."""


class _Scan(NamedTuple):
    sources: Ints
    targets: Ints
    first_events: Longs
    attempts: Ints
    waits: Floats


class _Located(NamedTuple):
    """Some events, each with the rows of `by_cascade` that hold its cascade."""

    when: Floats
    starts: Longs
    ends: Longs

    @classmethod
    def of(cls, traces: Traces, events: Adoptions) -> Self:
        cascades = np.searchsorted(traces.starts.cascades, events.cascades)
        return cls(events.when, traces.cascade_offsets[cascades], traces.cascade_offsets[cascades + 1])


class _Matches(NamedTuple):
    events: Ints
    links: Ints
    bins: Ints


def batches_of(network: Network, traces: Traces, targets: Ints) -> list[Ints]:
    """These targets, cut into runs whose tables are small."""
    rows = np.cumsum(
        1 + network.offsets[targets + 1] - network.offsets[targets] + 4 * traces.event_counts(targets)
    )
    return np.split(targets, np.flatnonzero(np.diff(rows // _BATCH_ROWS)) + 1)


def sample_of(network: Network, traces: Traces, rows: int) -> Ints:
    """Targets chosen by digest, whose tried links and events come to about this many."""
    active = np.diff(traces.user_offsets)
    costs = active + np.bincount(network.targets[active[network.sources] > 0], minlength=network.size)
    order = np.argsort(network.digests, kind="stable").astype(np.int32)
    return np.sort(order[: 1 + np.searchsorted(np.cumsum(costs[order]), rows)])


def find_tries(network: Network, traces: Traces, targets: Ints, ruler: Ruler) -> Tries:
    links = network.links_into(targets)
    owners = np.repeat(np.arange(len(targets)), network.offsets[targets + 1] - network.offsets[targets])
    sent, received = traces.event_counts(network.sources[links]), traces.event_counts(targets)
    links, owners, sent = links[sent > 0], owners[sent > 0], sent[sent > 0]
    event_offsets = np.concatenate(([0], np.cumsum(received)))
    attempts, waits = np.zeros(len(links), np.int32), np.zeros((len(links), ruler.bins + 1))
    scan = _Scan(network.sources[links], targets[owners], event_offsets[owners], attempts, waits)

    matches = _Matches(*np.empty((3, np.minimum(sent, received[owners]).sum()), np.int32))
    found = _scan_links(traces.by_user, traces.user_offsets, ruler, scan, matches)
    order = np.argsort(matches.events[:found], kind="stable")
    parent_offsets = offsets_of(matches.events[:found], event_offsets[-1])
    return Tries(
        links, attempts, waits, event_offsets, parent_offsets, matches.links[order], matches.bins[order]
    )


def find_surroundings(traces: Traces, targets: Ints, ruler: Ruler) -> Surroundings:
    events = traces.by_user.take(spans(traces.user_offsets, targets))
    found = Surroundings(*np.zeros((2, len(events.when), 2, ruler.bins + 1)))
    _scan_cascades(traces.by_cascade.when, _Located.of(traces, events), ruler, found)
    return found


def whole_background(traces: Traces, ruler: Ruler) -> Floats:
    """The spells of background that a user who never adopts has sat through: [2 kinds, bins + 1]."""
    total = Surroundings(*np.zeros((2, 1, 2, ruler.bins + 1)))
    _scan_cascades(traces.by_cascade.when, _Located.of(traces, traces.starts), ruler, total)
    spells: Floats = total.missed[0]
    return spells


@kernel
def _scan_links(history: Adoptions, offsets: Longs, ruler: Ruler, scan: _Scan, matches: _Matches) -> int:
    cascades, when, waits = history.cascades, history.when, scan.waits
    found = 0
    for link in range(len(scan.sources)):
        _look_ahead(history, offsets, scan.sources, link)
        source, target = scan.sources[link], scan.targets[link]
        own, own_end = offsets[target], offsets[target + 1]
        for sent in range(offsets[source], offsets[source + 1]):
            if own < own_end and cascades[own] < cascades[sent]:
                own = _first_from(cascades, own + 1, own_end, cascades[sent])
            adopted = own < own_end and cascades[own] == cascades[sent]
            duration = (when[own] if adopted else ruler.clock) - when[sent]
            if duration <= 0:  # the target came first, or tied, or no time has passed
                continue
            delay_bin, covered = _placed(duration, ruler, adopted)
            waits[link, delay_bin] += 1 - covered
            waits[link, delay_bin + 1] += covered
            scan.attempts[link] += 1
            if adopted and (duration == 1 or not ruler.stepwise):
                matches.events[found] = scan.first_events[link] + own - offsets[target]
                matches.links[found], matches.bins[found] = link, delay_bin
                found += 1
    return found


@helper
def _look_ahead(history: Adoptions, offsets: Longs, sources: Ints, link: int) -> None:
    """On a large site, most of the time would go in waiting for each source's events."""
    prefetch(offsets, sources[min(link + 2 * _LOOK_AHEAD, len(sources) - 1)])
    first = offsets[sources[min(link + _LOOK_AHEAD, len(sources) - 1)]]
    for row in (first, first + _ROWS_IN_A_CACHE_LINE):
        prefetch(history.cascades, row)
        prefetch(history.when, row)


@kernel
def _scan_cascades(when: Floats, events: _Located, ruler: Ruler, found: Surroundings) -> None:
    """If `found` has one row, all events add to it."""
    prompts, missed = found
    for event in range(len(events.when)):
        prefetch(when, events.starts[min(event + 1, len(events.when) - 1)])
        start, end = events.starts[event], events.ends[event]
        row = min(event, len(missed) - 1)
        for kind in (CROWD, STEADY):
            for adopted in (True, False):
                now = events.when[event] if adopted else max(ruler.clock, events.when[event])
                last = _first_from(when, start, start + 1 if kind == STEADY else end, now)
                while last > start:  # take all who adopted within one bin of time together
                    nearest_bin, _ = _placed(now - when[last - 1], ruler, adopted)
                    first = _first_from(when, start, last - 1, now - (1 << nearest_bin) * ruler.tick)
                    if nearest_bin == ruler.bins - 1:  # the last bin has no far edge
                        first = start
                    delay_bin, covered = _placed(now - (when[first] + when[last - 1]) / 2, ruler, adopted)
                    spells = first - last if adopted else last - first
                    missed[row, kind, delay_bin] += spells * (1 - covered)
                    missed[row, kind, delay_bin + 1] += spells * covered
                    prompts[row, kind, delay_bin] += adopted * (last - first)
                    last = first


@helper
def _placed(duration: float, ruler: Ruler, adopted: bool) -> tuple[int, float]:
    """The bin in which a spell ends, and the share of it that the spell covers. An adoption is mid-tick."""
    ticks = duration / ruler.tick
    if adopted:
        ticks = max(np.ceil(ticks - _ROUNDING), 1.0) - 0.5
    if ticks < 1:
        return 0, ticks
    fraction, exponent = math.frexp(ticks)
    return (exponent, 2 * fraction - 1) if exponent < ruler.bins else (ruler.bins - 1, 1.0)


@helper
def _first_from(column: Digests | Floats, low: int, high: int, value: float) -> int:
    """The first row from low up to high whose entry is at least this value, or else high."""
    while low < high:
        middle = (low + high) // 2
        if column[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
