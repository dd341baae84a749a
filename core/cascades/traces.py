"""Who adopted what and when, sorted both by cascade and by user."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from swaygraph.core.arrays import Bools, Digests, Floats, Ints, Longs, spans
from swaygraph.core.network import OUTSIDER

Columns = TypeVar("Columns", bound=tuple[NDArray[Any], ...])


class Adoptions(NamedTuple):
    cascades: Digests
    users: Ints
    when: Floats

    def take(self, rows: Longs | Bools) -> "Adoptions":
        return Adoptions(self.cascades[rows], self.users[rows], self.when[rows])


@dataclass(frozen=True, eq=False)
class Traces:
    """Each user's first event in each cascade. `when` is in epoch seconds, or in steps if `stepwise`.

    >>> traces = Traces.build(2, np.uint64([7, 7, 7]), np.int32([1, 0, 1]), np.array([5.0, 3.0, 2.0]), True)
    >>> traces.by_cascade.users, traces.by_cascade.when
    (array([1, 0], dtype=int32), array([2., 3.]))
    """

    size: int
    stepwise: bool
    by_cascade: Adoptions
    """Sorted by cascade, time and user. Every event of an outsider is kept."""
    by_user: Adoptions
    """Sorted by user and cascade, without outsiders."""

    @classmethod
    def build(cls, size: int, cascades: Digests, users: Ints, when: Floats, stepwise: bool) -> Self:
        """From events in any order, with repeats."""
        events = _firsts(_typed(cascades, users, when))
        return cls(size, stepwise, _in_time_order(events), events.take(events.users != OUTSIDER))

    def extended(self, cascades: Digests, users: Ints, when: Floats) -> Self:
        """As if built with these events too. Only the cascades and users that they name are sorted again."""
        news = _typed(cascades, users, when)
        rows = _rows_with(self.by_cascade.cascades, news.cascades)
        events = _in_time_order(_firsts(stacked([self.by_cascade.take(rows), news])))
        by_cascade = _spliced(self.by_cascade, rows, events, "cascades")

        news = news.take(news.users != OUTSIDER)
        rows = _rows_with(self.by_user.users, news.users)
        by_user = _spliced(self.by_user, rows, _firsts(stacked([self.by_user.take(rows), news])), "users")
        return replace(self, by_cascade=by_cascade, by_user=by_user)

    @cached_property
    def user_offsets(self) -> Longs:
        """User u's rows of `by_user` are `user_offsets[u]:user_offsets[u + 1]`."""
        return np.searchsorted(self.by_user.users, np.arange(self.size + 1, dtype=np.int32))

    @cached_property
    def cascade_offsets(self) -> Longs:
        """Where each cascade starts in `by_cascade`, and where the last one ends."""
        return np.append(np.flatnonzero(_changes(self.by_cascade.cascades)), len(self.by_cascade.cascades))

    @property
    def cascade_count(self) -> int:
        return len(self.cascade_offsets) - 1

    @property
    def adoption_count(self) -> int:
        """Events other than the first of each cascade."""
        return len(self.by_cascade.when) - self.cascade_count

    @cached_property
    def starts(self) -> Adoptions:
        """The first event of each cascade."""
        return self.by_cascade.take(self.cascade_offsets[:-1])

    def event_counts(self, users: Ints) -> Longs:
        counts: Longs = self.user_offsets[users + 1] - self.user_offsets[users]
        return counts

    def split(self, share: float) -> tuple[Self, Self]:
        """That share of the cascades which began first, and the rest."""
        starts = self.starts
        early = np.zeros(self.cascade_count, np.bool_)
        early[np.argsort(starts.when, kind="stable")[: int(share * self.cascade_count)]] = True
        in_timeline = np.repeat(early, np.diff(self.cascade_offsets))
        in_history = early[np.searchsorted(starts.cascades, self.by_user.cascades)]
        return self._where(in_timeline, in_history), self._where(~in_timeline, ~in_history)

    def in_steps(self, seconds: float) -> Self:
        """With times rounded down to steps of this length, counted from the epoch."""
        by_cascade, by_user = (
            rows._replace(when=rows.when // seconds) for rows in (self.by_cascade, self.by_user)
        )
        return replace(self, stepwise=True, by_cascade=by_cascade, by_user=by_user)

    def _where(self, in_timeline: Bools, in_history: Bools) -> Self:
        return replace(
            self, by_cascade=self.by_cascade.take(in_timeline), by_user=self.by_user.take(in_history)
        )


def stacked(tables: Sequence[Columns]) -> Columns:
    """Named tuples of columns, one under another."""
    return type(tables[0])(*map(np.concatenate, zip(*tables, strict=True)))


def _typed(cascades: Digests, users: Ints, when: Floats) -> Adoptions:
    return Adoptions(
        np.asarray(cascades, np.uint64), np.asarray(users, np.int32), np.asarray(when, np.float64)
    )


def _changes(column: NDArray[Any]) -> Bools:
    changed = np.ones(len(column), np.bool_)
    changed[1:] = column[1:] != column[:-1]
    return changed


def _firsts(events: Adoptions) -> Adoptions:
    events = events.take(np.lexsort((events.when, events.cascades, events.users)))
    return events.take(_changes(events.users) | _changes(events.cascades) | (events.users == OUTSIDER))


def _in_time_order(by_user: Adoptions) -> Adoptions:
    return by_user.take(np.lexsort((by_user.when, by_user.cascades)))


def _rows_with(column: NDArray[Any], values: NDArray[Any]) -> Longs:
    """The rows of a sorted column that hold any of these values."""
    values = np.unique(values)
    bounds = np.column_stack([np.searchsorted(column, values), np.searchsorted(column, values, "right")])
    return spans(bounds.ravel(), np.arange(0, bounds.size, 2, dtype=np.int32))


def _spliced(table: Adoptions, removed: Longs, added: Adoptions, key: str) -> Adoptions:
    kept = Adoptions._make(np.delete(column, removed) for column in table)
    places = np.searchsorted(getattr(kept, key), getattr(added, key))
    return Adoptions(
        np.insert(kept.cascades, places, added.cascades),
        np.insert(kept.users, places, added.users),
        np.insert(kept.when, places, added.when),
    )
