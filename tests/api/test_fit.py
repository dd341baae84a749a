"""`fit`, from Python and from the command line."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
import structlog
from click.testing import CliRunner

import swaygraph
from swaygraph.cli.main import main
from swaygraph.cli.tour import score


def assert_same(one, other):
    assert one.links.equals(other.links)
    assert one.users.equals(other.users)


def test_planted_influence_is_found(site, result):
    scores = score(result.influences, site.truth)
    assert scores["basis"].to_list() == ["cascades", "logins"]
    assert scores["precision"].min() > 0.8
    assert scores["recall"].min() > 0.3


def test_every_edge_has_every_property(result):
    edges = result.links
    assert edges.null_count().sum_horizontal().item() == 0
    assert np.isfinite(edges.select("weight", "low", "high", "confidence").to_numpy()).all()
    assert (edges["low"] <= edges["high"]).all()
    assert not edges.select("source", "target", "basis").is_duplicated().any()
    assert edges.filter("published").drop("published").equals(result.influences)


def test_row_order_repeats_and_workers_change_nothing(site, result):
    reversed_edges = site.edges.select(source="target", target="source")
    loops = site.edges.head(3).with_columns(target="source")
    tables = [pl.concat([site.edges, reversed_edges, loops]), site.logins, pl.concat([site.traces] * 2)]
    assert_same(
        swaygraph.fit(*(table.sample(fraction=1, shuffle=True, seed=5) for table in tables), workers=1),
        result,
    )


def test_pandas_and_networkx_give_the_same_with_ids_in_their_type(site, result):
    other = swaygraph.fit(nx.Graph(site.edges.rows()), site.logins.to_pandas(), site.traces.to_pandas())
    assert_same(other, result)
    assert other.users["user"].dtype == pl.Int64
    graph, edge = other.to_networkx(), other.influences.row(0, named=True)
    assert graph.number_of_edges() == len(other.influences)
    assert graph.edges[edge["source"], edge["target"], edge["basis"]]["weight"] == edge["weight"]


@pytest.mark.parametrize(
    ("settings", "links"),
    [({}, {("a", "b"), ("b", "a")}), ({"directed": True}, {("a", "b")}), ({"follows": True}, {("b", "a")})],
)
def test_direction(settings, links):
    traces = pl.DataFrame({"cascade": "c", "user": ["a", "b"], "step": [0, 1]})
    found = swaygraph.fit(pl.DataFrame({"source": ["a"], "target": ["b"]}), traces=traces, **settings)
    assert set(found.links.select("source", "target").rows()) == links


def test_a_property_is_absent_where_there_is_no_data_for_it(site):
    users = swaygraph.fit(site.edges, traces=site.traces).users
    assert users["influenceDegree"].min() >= 1
    assert users["loginImpact"].is_null().all()


def test_stray_dates_do_not_move_the_window_and_are_counted(site, result):
    strays = [site.logins["time"].max() + timedelta(days=200), datetime(2099, 1, 1, tzinfo=UTC)]
    logins = pl.concat([site.logins, site.logins.head(2).with_columns(time=pl.Series(strays))])
    other = swaygraph.fit(site.edges, logins)
    assert other.influences.equals(result.influences.filter(basis="logins"))
    left_out = other.run["input"]["logins"]["leftOut"]
    assert (left_out["in the future"], left_out["after the clock"]) == (1, 1)


def test_days_begin_in_the_given_zone_across_daylight_saving():
    times = ["2025-03-29T22:59:00Z", "2025-03-29T23:00:00Z", "2025-03-30T21:59:00Z", "2025-03-30T22:00:00Z"]
    edges, logins = (
        pl.DataFrame({"source": ["a"], "target": ["b"]}),
        pl.DataFrame({"user": "a", "time": times}),
    )
    found = swaygraph.fit(edges, logins, time_zone="Europe/Warsaw", until="2025-04-01")
    assert found.activity.counts[0].tolist() == [1, 2, 1]
    assert found.influences.is_empty()


def test_until_and_expiry_take_whole_cascades():
    def day(number):
        return datetime(2024, 1, number, tzinfo=UTC)

    rows = [("old", "a", day(1)), ("long", "a", day(1)), ("long", "b", day(18)), ("later", "a", day(20))]
    traces = pl.DataFrame(rows, ["cascade", "user", "time"], orient="row")
    found = swaygraph.fit(nx.path_graph("ab"), traces=traces, until=day(20), trace_days=5)
    assert found.run["cascades"]["window"] == {"cascades": 1, "events": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give logins, traces or both"),
        ({"windowdays": 3}, "Did you mean window_days"),
        ({"model": "bayes"}, "one of robust, paper"),
        ({"window_days": "60"}, "window_days is '60'. Give a whole number"),
        ({"until": "soon"}, "ISO 8601"),
        ({"time_zone": "Mars"}, "IANA"),
        ({"traces": pl.DataFrame({"cascade": [1], "user": ["x"], "step": [0]})}, "ids like 'x'"),
    ],
)
def test_mistakes_are_named(site, arguments, message):
    with pytest.raises(swaygraph.InputError, match=message):
        swaygraph.fit(site.edges, **arguments)


def test_edges_with_no_rows_are_named(site):
    with pytest.raises(swaygraph.InputError, match="edges have no rows"):
        swaygraph.fit(nx.Graph(), traces=site.traces)


def test_the_run_records_its_settings_and_covariates_that_miss_the_window(site):
    covariates = pl.DataFrame({"date": ["2020-01-01"], "holiday": 1})
    run = swaygraph.fit(site.edges, site.logins, covariates=covariates, window_days=10, false_share=0.2).run
    assert run["input"]["covariates"]["leftOut"] == {"outside the window": 1}
    assert (run["settings"]["window_days"], run["settings"]["false_share"]) == (10, 0.2)


def test_a_mapping_that_no_table_uses_is_mentioned_on_stderr(site, capsys):
    structlog.reset_defaults()
    edges = site.edges.rename({"source": "From"})
    swaygraph.fit(edges, traces=site.traces.head(9), columns={"source": "from", "time": "sent at"})
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("no table has this column")) == ("", 1)
    assert "sent at" in printed.err


def test_the_command_writes_what_python_gives(site, result):
    site.write(Path("site"), "parquet")
    files = [f"--{name}=site/{name}.parquet" for name in ("edges", "logins", "traces", "users")]
    outcome = CliRunner().invoke(main, ["fit", *files, "--out", "out", "--all-links"], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    assert pl.read_parquet("out/influences.parquet").drop("updatedAt").equals(result.links)
    assert len(pl.read_csv("out/users.csv")) == len(result.users)
    assert json.loads(Path("out/run.json").read_text())["logins"]["verdict"] in outcome.output
    assert Path("out/report.html").exists()
    loaded = swaygraph.Result.load("out")
    assert_same(loaded, result)
    assert (loaded.activity.counts == result.activity.counts).all()
