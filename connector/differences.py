"""What must be written to turn what Neo4j holds into what was estimated."""

from collections.abc import Iterable

import polars as pl

from swaygraph.connector.schema import EDGE_VALUES, OUR_PROPERTIES
from swaygraph.core.errors import InputError

_IDENTITY = ("target", "source", "basis")


def checked_edges(influences: pl.DataFrame) -> pl.DataFrame:
    edges = influences.select(
        pl.col(_IDENTITY).cast(pl.String), *(pl.col(name).cast(kind) for name, kind in EDGE_VALUES.items())
    )
    finite = pl.all_horizontal(pl.col(EDGE_VALUES.names()).is_finite())
    faulty = edges.filter(~finite.fill_null(False) | pl.any_horizontal(pl.col(_IDENTITY).is_null()))
    if len(faulty):
        raise InputError(f"The edge {faulty.row(0, named=True)} lacks a finite value. Nothing was written.")
    return edges.unique(_IDENTITY, keep="last")


def checked_users(users: pl.DataFrame, properties: Iterable[str]) -> pl.DataFrame:
    """A value that is not given, or not finite, is unknown."""

    def known(name: str) -> pl.Expr:
        value = (
            pl.when(pl.col(name).cast(pl.Float64).is_finite()).then(name) if name in users else pl.lit(None)
        )
        return value.cast(OUR_PROPERTIES[name]).alias(name)

    return users.select(pl.col("user").cast(pl.String), *map(known, properties)).unique("user", keep="last")


def edge_changes(wanted: pl.DataFrame, held: pl.DataFrame) -> pl.DataFrame:
    """Rows with an `action` of create, update or delete, sorted by target. Repeats of an edge are deleted."""
    first = pl.struct(_IDENTITY).is_first_distinct()
    paired = wanted.join(held.filter(first), on=_IDENTITY, how="full", coalesce=True, suffix="Held")
    action = (
        pl.when(pl.col("edge").is_null())
        .then(pl.lit("create"))
        .when(pl.col("weight").is_null())
        .then(pl.lit("delete"))
        .when(_differs(EDGE_VALUES))
        .then(pl.lit("update"))
    )
    changes = paired.select(*wanted.columns, "edge", action=action).drop_nulls("action")
    repeats = held.filter(~first).with_columns(action=pl.lit("delete"))
    return pl.concat([changes, repeats], how="diagonal").sort("target")


def user_changes(wanted: pl.DataFrame, nodes: pl.DataFrame) -> pl.DataFrame:
    """The nodes that must change, with their new values. A node that is not wanted gets nulls."""
    properties = wanted.drop("user").columns
    held = nodes.rename({name: f"{name}Held" for name in properties})
    paired = held.join(
        wanted.with_columns(chosen=True), on=("user", "chosen"), how="left", maintain_order="left"
    )
    return paired.filter(_differs(properties)).select("node", "key", *properties)


def _differs(names: Iterable[str]) -> pl.Expr:
    return pl.any_horizontal(False, *(pl.col(name).ne_missing(pl.col(f"{name}Held")) for name in names))
