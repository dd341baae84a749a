"""Writes the report: one HTML page that holds its own data, style and scripts."""

import math
from collections.abc import Iterable
from importlib.metadata import distribution, version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import msgspec
import numpy as np
import polars as pl
from markupsafe import Markup

from swaygraph.compute import executor_for
from swaygraph.core.errors import InputError
from swaygraph.core.executors import Executor
from swaygraph.files.writing import replacing
from swaygraph.report import leaders, wording
from swaygraph.report.findings import findings_of
from swaygraph.report.network import MEASURES, Limits, Part, part_that_matters
from swaygraph.result import Result

_TITLES = {"logins": "log-ins", "cascades": "cascades"}
_SCRIPTS = ("common.js", "curve.js", "network.js", "explorer.js")
_LIMITS = Limits()


def write_report(
    result: Result, path: str | Path, executor: Executor | None = None, *, users: Iterable[object] = ()
) -> None:
    """Write the page. `users` are put in its explorer, however large the site is."""
    with executor_for(None, executor) as chosen:
        page = _template().render(_content(result, chosen, _known(result, users)))
    with replacing(Path(path)) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _known(result: Result, users: Iterable[object]) -> list[str]:
    asked = [str(user) for user in users]
    for user in asked:
        if user not in result.ids.ids:
            raise InputError(
                f"The user {user!r} is not in the network. Give an id as it stands in the edges."
            )
    return asked


def _content(result: Result, executor: Executor, asked: list[str]) -> dict[str, Any]:
    users = result.estimates.users().with_columns(friends=np.diff(result.network.out_offsets))
    edges = result.estimates.edges()
    findings = findings_of(result.run)
    bases = [finding.basis for finding in findings if finding.edges]
    rankings = {basis: rows for basis in bases if (rows := leaders.top_influencers(result, users, basis))}
    curves = {basis: lines for basis in bases if (lines := leaders.targeting_curves(result, basis, executor))}
    seeds = leaders.best_seeds(result, executor) if "cascades" in bases else []
    listed = [row["user"] for rows in (*rankings.values(), seeds) for row in rows]
    part = part_that_matters(users, edges, pl.Series(asked + listed, dtype=pl.String), _LIMITS)
    return {
        "run": result.run,
        "reach": _reach(edges),
        "findings": findings,
        "rankings": rankings,
        "curves": curves,
        "curve_is_sampled": len(result.network.sources) > leaders.REFITTED_LINKS,
        "seeds": seeds,
        "places": {user: part.users["user"].index_of(user) for user in listed},
        "carried": {
            "users": len(part.users),
            "edges": len(part.edges),
            "confidence": math.floor(100 * min([0.5, *part.edges["confidence"]])) / 100,
        },
        "data": _script_data(part, curves),
    }


def _reach(edges: pl.DataFrame) -> dict[str, int]:
    """A pair with an edge of each basis counts once."""
    moved = edges.group_by("source").agg(pl.col("target").n_unique())["target"].sort(descending=True)
    pairs = int(moved.sum())
    half_held_by = int((moved.cum_sum() < pairs / 2).sum()) + 1
    return {"edges": len(edges), "pairs": pairs, "movers": len(moved), "half_held_by": half_held_by}


def _script_data(part: Part, curves: dict[str, leaders.Rows]) -> Markup:
    users = part.users.select("friends", "size", "movedBy", "moves", *MEASURES.values(), id="user")
    rounded = pl.col(pl.Float64).round_sig_figs(4)
    tables = {"users": users, "edges": part.edges}
    data = {name: table.with_columns(rounded).to_dict(as_series=False) for name, table in tables.items()}
    text = msgspec.json.encode(data | {"curves": curves}).decode()
    return Markup(text.replace("<", "\\u003c"))  # no id can then close the script element


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "amount": wording.amount,
        "counted": wording.counted,
        "percent": wording.percent,
        "whole": wording.whole,
        "along": lambda value, largest: f"{max(value, 0) / (largest or 1):.1%}",
    }
    d3 = Path(str(distribution("XStatic-D3").locate_file("xstatic/pkg/d3/data/d3.js")))
    constants = {
        "style": _asset("page.css"),
        "scripts": [Markup(d3.read_text(encoding="utf-8")), *map(_asset, _SCRIPTS)],
        "titles": _TITLES,
        "version": version("swaygraph"),
    }
    return environment.from_string(str(_asset("page.html")), constants)


def _asset(name: str) -> Markup:
    return Markup(files("swaygraph.report").joinpath(name).read_text(encoding="utf-8"))
