"""Estimates as two tables and some JSON, the form in which they are kept in files and in the store."""

from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from swaygraph.core.arrays import Floats, offsets_of
from swaygraph.core.cascades.fit import CascadeShared
from swaygraph.core.errors import InputError
from swaygraph.core.estimate import Fit
from swaygraph.core.logins.fit import LoginSite
from swaygraph.core.network import LinkEstimates, Network
from swaygraph.streaming.estimate_options import EstimateOptions
from swaygraph.streaming.estimates import USER_PROPERTIES, Estimates
from swaygraph.streaming.users import Users, digests_of

FORMAT = 1
_SITE_TYPES: dict[str, type] = {"logins": LoginSite, "cascades": CascadeShared}
_ESTIMATE_TYPES = dict.fromkeys(LinkEstimates._fields, pl.Float64) | {
    "evidence": pl.Int32,
    "published": pl.Boolean,
}

USERS = pl.Schema(
    {"position": pl.Int32, "user": pl.String}
    | {f"{basis}_{name}": pl.Float64 for basis in _SITE_TYPES for name in USER_PROPERTIES}
    | {f"terms_of_{basis}": pl.List(pl.Float64) for basis in _SITE_TYPES}
)
LINKS = pl.Schema(
    dict.fromkeys(("source", "target", "group"), pl.Int32)
    | {f"{basis}_{name}": kind for basis in _SITE_TYPES for name, kind in _ESTIMATE_TYPES.items()}
)
"""Sorted as the network is. The ends are users' positions."""


class Manifest(msgspec.Struct):
    format: int
    options: EstimateOptions
    run: dict[str, Any]
    sites: dict[str, Any]


class Packed(NamedTuple):
    users: pl.DataFrame
    links: pl.DataFrame
    manifest: Manifest


def pack(estimates: Estimates, options: EstimateOptions, run: dict[str, Any]) -> Packed:
    network = estimates.network
    users: dict[str, Any] = {"position": network.users, "user": estimates.ids.ids}
    links: dict[str, Any] = {"source": network.sources, "target": network.targets}
    if network.groups is not None:
        links["group"] = network.groups
    for basis, fit in estimates.fits.items():
        users |= {f"{basis}_{name}": values for name, values in fit.properties.items()}
        if fit.user_terms.size:
            users[f"terms_of_{basis}"] = pl.Series(fit.user_terms).arr.to_list()
        links |= {f"{basis}_{name}": values for name, values in fit.links._asdict().items()}
    sites = {basis: msgspec.to_builtins(fit.site) for basis, fit in estimates.fits.items()}
    return Packed(_table(users, USERS), _table(links, LINKS), Manifest(FORMAT, options, run, sites))


def unpack(users: pl.LazyFrame, links: pl.LazyFrame, manifest: Manifest) -> Estimates:
    if manifest.format > FORMAT:
        raise InputError(
            f"These estimates have format {manifest.format}, and this release reads up to {FORMAT}. "
            "Upgrade swaygraph."
        )
    ids = _read(users, "user").rechunk()
    network = Network(
        digests_of(ids),
        offsets_of(_array(_read(links, "target")), len(ids)),
        _array(_read(links, "source")),
        _columns(links, "group").get(""),
    )
    fits: dict[str, Fit[Any]] = {
        basis: Fit(
            msgspec.convert(site, _SITE_TYPES[basis]),
            _matrix(_read(users, f"terms_of_{basis}")),
            LinkEstimates(**_columns(links, f"{basis}_")),
            _columns(users, f"{basis}_"),
        )
        for basis, site in manifest.sites.items()
    }
    return Estimates(Users(ids), network, fits)


def _columns(table: pl.LazyFrame, prefix: str) -> dict[str, Any]:
    columns = (_read(table, name) for name in table.collect_schema() if name.startswith(prefix))
    return {column.name.removeprefix(prefix): _array(column) for column in columns if not column.has_nulls()}


def _read(table: pl.LazyFrame, column: str) -> pl.Series:
    """One column at a time reuses its memory, which halves the peak and is several times as fast."""
    return table.select(column).collect().to_series()


def _array(column: pl.Series) -> NDArray[Any]:
    return np.concatenate([chunk.to_numpy() for chunk in column.get_chunks()])


def _matrix(rows: pl.Series) -> Floats:
    return rows.drop_nulls().explode().to_numpy(writable=True).reshape(len(rows), -1)


def _table(columns: dict[str, Any], schema: pl.Schema) -> pl.DataFrame:
    return pl.DataFrame(columns).match_to_schema(schema, missing_columns="insert")
