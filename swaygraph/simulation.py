"""A simulated site whose true influence is known."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from numpy.random import Generator

from swaygraph.core.arrays import Floats, Ints, Longs
from swaygraph.core.errors import InputError
from swaygraph.core.network import Network
from swaygraph.core.options import SeedOptions, require_between
from swaygraph.core.rhythm import DAY_SECONDS
from swaygraph.core.simulation import Habits, daily_logins, draw_friendships, draw_habits, plant_login_weights
from swaygraph.core.simulation_cascades import Delays, draw_finders, plant_probabilities, run_cascades
from swaygraph.folders import require_absent
from swaygraph.streaming.schemas import TIME

_CLOSING_SECONDS = 3_600
_DELAYS = Delays(median=3 * 3_600.0, spread=0.7)
_FINDERS_PER_CASCADE = 5
_FINDING_SECONDS = 2 * DAY_SECONDS
_ADOPTIONS_PER_USER = 20
_REGIONS = ("north", "east", "south", "west")


@dataclass(frozen=True)
class Site:
    """The tables of a simulated site. Events are in order of time; a basis that was left out has no rows."""

    edges: pl.DataFrame
    """source, target: one row for each friendship, which works both ways."""
    logins: pl.DataFrame
    """user, time, count: one row for each user and active day."""
    traces: pl.DataFrame
    """cascade, user, time."""
    truth: pl.DataFrame
    """source, target, basis, weight: the planted influence. Every other link has weight 0."""
    traits: pl.DataFrame
    """user, region, age, tenureDays, profileViews."""

    def write(self, folder: str | Path, file_format: Literal["csv", "parquet"] = "csv") -> list[Path]:
        """Write each table that has rows, and return the files."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        tables = {"users" if name == "traits" else name: frame for name, frame in vars(self).items()}
        files = {folder / f"{name}.{file_format}": frame for name, frame in tables.items() if len(frame)}
        if not any(folder.glob("truth.*")):  # only a simulated site is written over
            require_absent(files)
        for path, frame in files.items():
            if file_format == "csv":
                frame.write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%SZ")
            else:
                frame.write_parquet(path)
        return list(files)


def simulate(
    users: int = 3000,
    *,
    friends: float = 12,
    days: int = 91,
    adoptions: int | None = None,
    basis: Literal["both", "logins", "cascades"] = "both",
    ids: Literal["text", "integer"] = "text",
    end: date = date(2025, 6, 30),
    seed: int = 0,
) -> Site:
    """Draw a site with about `friends` friends a user, and about `adoptions` trace events in all.

    By default there are 20 of those a user. Events fill the `days` days before `end`, and the first hour of
    `end`, which closes the day before.

    >>> simulate(100).truth.columns
    ['source', 'target', 'basis', 'weight']
    """
    adoptions = users * _ADOPTIONS_PER_USER if adoptions is None else adoptions
    require_between("users", users, 10, 20_000_000)
    require_between("friends", friends, 2, 400_000_000 // users)
    require_between("days", days, 1, 3660)
    require_between("adoptions", adoptions, 1, 400_000_000)
    SeedOptions(seed=seed)
    if basis not in ("both", "logins", "cascades") or ids not in ("text", "integer"):
        raise InputError(
            f"Got basis {basis!r} and ids {ids!r}. Give both, logins or cascades, and text or integer."
        )

    # Each part has its own stream, so leaving one basis out does not change the other.
    people_rng, login_rng, cascade_rng = np.random.default_rng(seed).spawn(3)
    network, habits = draw_friendships(users, min(friends, users), people_rng), draw_habits(users, people_rng)
    last_day = (end - date(1970, 1, 1)).days
    span = range(last_day - days, last_day + 1)
    names = _names("u", np.arange(users, dtype=np.int32), ids)
    logins, login_truth = (
        _logins(network, habits, span, login_rng) if basis != "cascades" else _nothing(_LOGINS)
    )
    traces, trace_truth = (
        _traces(network, adoptions, span, cascade_rng) if basis != "logins" else _nothing(_TRACES)
    )

    def named(frame: pl.DataFrame) -> pl.DataFrame:
        columns = {"source", "target", "user"}.intersection(frame.columns)
        return frame.with_columns(names.gather(frame[column]).alias(column) for column in columns)

    once = network.sources > network.targets
    return Site(
        edges=named(pl.DataFrame({"source": network.targets[once], "target": network.sources[once]})),
        logins=named(logins),
        traces=named(traces).with_columns(cascade=_names("c", traces["cascade"].to_numpy(), ids)),
        truth=named(pl.concat([login_truth, trace_truth])),
        traits=named(_traits(network, habits, people_rng)),
    )


_LOGINS = pl.Schema({"user": pl.Int32(), "time": TIME, "count": pl.Int64()})
_TRACES = pl.Schema({"cascade": pl.Int32(), "user": pl.Int32(), "time": TIME})
_TRUTH = pl.Schema({"source": pl.Int32(), "target": pl.Int32(), "basis": pl.String(), "weight": pl.Float64()})


def _nothing(events: pl.Schema) -> tuple[pl.DataFrame, pl.DataFrame]:
    return events.to_frame(), _TRUTH.to_frame()


def _logins(
    network: Network, habits: Habits, days: range, rng: Generator
) -> tuple[pl.DataFrame, pl.DataFrame]:
    weights = plant_login_weights(network, habits, rng)
    by_hour = rng.permutation(network.users)
    usual_second = np.arange(network.size) * DAY_SECONDS // network.size
    frames = []
    for day, counts in zip(days, daily_logins(network, habits, weights, days, rng), strict=True):
        counts = counts[by_hour]
        active = np.flatnonzero(counts)
        if day == days[-1]:
            active = active[: max(1, np.count_nonzero(usual_second[active] < _CLOSING_SECONDS))]
        times = _times(day * DAY_SECONDS + usual_second[active])
        frames.append(pl.DataFrame({"user": by_hour[active], "time": times, "count": counts[active]}))
    return pl.concat(frames), _truth(network, "logins", weights)


def _traces(
    network: Network, adoptions: int, days: range, rng: Generator
) -> tuple[pl.DataFrame, pl.DataFrame]:
    probabilities = plant_probabilities(network, rng)
    clock = days[-1] * DAY_SECONDS + _CLOSING_SECONDS
    starts = rng.uniform(days[0] * DAY_SECONDS, clock, 1 + adoptions // _FINDERS_PER_CASCADE)
    finders = draw_finders(network.size, starts, _FINDERS_PER_CASCADE, _FINDING_SECONDS, rng)
    events = run_cascades(
        network, probabilities, finders, _DELAYS, limit=adoptions, seed=int(rng.integers(2**62))
    )
    order = np.flatnonzero(events.when < clock)
    order = order[np.argsort(events.when[order])]
    columns = {
        "cascade": events.cascades[order],
        "user": events.users[order],
        "time": _times(events.when[order]),
    }
    return pl.DataFrame(columns), _truth(network, "cascades", probabilities)


def _truth(network: Network, basis: str, weights: Floats) -> pl.DataFrame:
    links = np.flatnonzero(weights)
    ends = pl.DataFrame({"source": network.sources[links], "target": network.targets[links]})
    return ends.with_columns(basis=pl.lit(basis), weight=weights[links])


def _traits(network: Network, habits: Habits, rng: Generator) -> pl.DataFrame:
    """Leaders have been around longer. Profile views mostly follow friend count, as on real sites."""
    size = network.size
    popularity = (1 + np.diff(network.offsets)) * rng.lognormal(2 + 0.4 * habits.leads, 0.6)
    return pl.DataFrame(
        {
            "user": network.users,
            "region": pl.Series(_REGIONS).gather(np.arange(size) * len(_REGIONS) // size),
            "age": rng.integers(18, 70, size),
            "tenureDays": rng.gamma(np.where(habits.leads, 5, 2), 200).astype(np.int64),
            "profileViews": popularity.astype(np.int64),
        }
    )


def _names(prefix: str, numbers: Ints, ids: str) -> pl.Series:
    counted = pl.Series(numbers, dtype=pl.Int64) + 1
    return counted if ids == "integer" else prefix + counted.cast(pl.String)


def _times(seconds: Floats | Longs) -> pl.Series:
    return pl.Series(seconds.astype(np.int64) * 1_000_000).cast(TIME)
