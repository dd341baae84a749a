"""Chooses the part of the inferred network that the explorer carries."""

from typing import NamedTuple

import polars as pl

MEASURES = {"logins": "loginImpact", "cascades": "influenceDegree"}
"""The user property by which each basis ranks."""


class Limits(NamedTuple):
    edges: int = 30_000
    users: int = 20_000
    """More than this many are carried only if they have a carried edge."""
    edges_a_side: int = 30
    """Where not all edges fit, a user brings along this many into them and as many out."""


class Part(NamedTuple):
    users: pl.DataFrame
    """Most influential first. `movedBy` and `moves` count all of a user's edges, carried or not."""
    edges: pl.DataFrame
    """Strongest first. The ends are row numbers of `users`."""


def part_that_matters(users: pl.DataFrame, edges: pl.DataFrame, featured: pl.Series, limits: Limits) -> Part:
    """The `featured` users come first in line for room, and then the others by influence."""
    users = _by_influence(users).with_row_index("place")
    places = users.select("user", "place")
    for end in ("source", "target"):
        edges = (
            edges.join(places.rename({"user": end}), on=end)
            .with_columns(pl.col("place").alias(end))
            .drop("place")
        )
    turns = users.select(
        turn=pl.when(pl.col("user").is_in(featured.implode())).then(0).otherwise(pl.col("place") + 1)
    )["turn"]
    users = users.with_columns(
        _edge_counts(edges["target"], users["place"]).alias("movedBy"),
        _edge_counts(edges["source"], users["place"]).alias("moves"),
    )
    if len(edges) > limits.edges:
        edges = _strongest_of_the_first(edges, turns, limits)
    ends = pl.concat([edges["source"], edges["target"]]).implode()
    users = users.filter((turns <= limits.users) | pl.col("place").is_in(ends))
    edges = edges.with_columns(
        users["place"].search_sorted(edges[end]).alias(end) for end in ("source", "target")
    )
    return Part(users.drop("place"), edges.sort(-pl.col("weight"), "source", "target", "basis"))


def _by_influence(users: pl.DataFrame) -> pl.DataFrame:
    """By a user's better rank of the two. `size`, from 0 to 1, is their influence beside the leader's."""
    measures = pl.col(MEASURES.values())
    above_lowest = (measures - measures.min()) / (measures.max() - measures.min())
    return users.with_columns(size=pl.max_horizontal(above_lowest.fill_nan(0).fill_null(0))).sort(
        pl.min_horizontal(measures.rank("max", descending=True)), nulls_last=True, maintain_order=True
    )


def _edge_counts(ends: pl.Series, places: pl.Series) -> pl.Series:
    counts = ends.value_counts()
    return places.replace_strict(counts[:, 0], counts[:, 1], default=0, return_dtype=pl.Int64)


def _strongest_of_the_first(edges: pl.DataFrame, turns: pl.Series, limits: Limits) -> pl.DataFrame:
    ends = ("source", "target")
    edges = edges.with_columns(turns.gather(edges[end]).alias(f"{end} turn") for end in ends)
    edges = edges.filter(pl.any_horizontal(pl.col(f"{end} turn") <= limits.users for end in ends))
    edges = edges.sort(-pl.col("weight"), *ends, "basis")
    brought_by = (
        pl.when(pl.int_range(pl.len()).over(end, "basis") < limits.edges_a_side).then(f"{end} turn")
        for end in ends
    )
    edges = edges.with_columns(turn=pl.min_horizontal(brought_by)).drop_nulls("turn")
    return (
        edges.sort("turn", maintain_order=True).head(limits.edges).drop("turn", "source turn", "target turn")
    )
