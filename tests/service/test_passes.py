"""Single passes of the estimator, from Kafka to Neo4j."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

import swaygraph
from swaygraph.live import live_result
from swaygraph.streaming.broker import open_cluster
from swaygraph.streaming.intake import Intake
from swaygraph.streaming.options import IngestOptions, StoreOptions
from swaygraph.streaming.store import Store

NO_WRITES = {"created": 0, "updated": 0, "deleted": 0, "users": 0, "unmatched": 0, "skipped": 0}


def neighbourhood(site, *users):
    touching = site.edges.filter(pl.any_horizontal(pl.all().is_in(users)))
    return {*users, *touching["source"], *touching["target"]}


def rewritten(before, after):
    return after.join(before, on=after.columns, how="anti")


def passed_on(cascade, source, target, time):
    return pl.DataFrame(
        {"cascade": cascade, "user": [source, target], "time": [time, time + timedelta(minutes=30)]}
    )


def test_a_full_pass_gives_what_fit_gives_and_a_restart_does_nothing(fed, expected):
    dry = json.loads(fed.command("estimate", "--dry-run", "--json"))
    assert dry["written"]["created"] == len(expected.influences)
    assert fed.count_edges() == 0

    assert sorted(fed.estimate()["full"]) == ["cascades", "logins"]
    assert set(expected.influences["basis"]) == {"cascades", "logins"}
    fed.assert_holds(expected)
    live = live_result(fed.options(StoreOptions))
    assert live.links.equals(expected.links)
    assert (live.activity.counts == expected.activity.counts).all()

    edges, again = fed.edges(), fed.estimate()
    assert (again["refitted"], again["written"]) == ({}, NO_WRITES)
    assert fed.edges().equals(edges)
    assert fed.status()["lastPass"] == again
    assert "FAIL" not in fed.command("doctor")


def test_one_more_trace_refits_only_its_neighbourhood(fed, site):
    fed.estimate()
    before, users = fed.edges(), fed.users()
    edge = before.filter(basis="cascades").sort("evidence").row(0, named=True)
    fed.feed(
        traces=passed_on("new", edge["source"], edge["target"], site.traces["time"].max() - timedelta(days=1))
    )

    finished, near = fed.estimate(), neighbourhood(site, edge["source"], edge["target"])
    assert finished["full"] == []
    assert {basis: refit["users"] for basis, refit in finished["refitted"].items()} == {"cascades": len(near)}
    changed = rewritten(before, fed.edges())
    assert set(changed["target"]) <= near
    now = changed.filter(source=edge["source"], target=edge["target"], basis="cascades").row(0, named=True)
    assert now["weight"] > edge["weight"]
    assert now["evidence"] == edge["evidence"] + 1
    moved = (users["influenceDegree"] != fed.users()["influenceDegree"]).sum()
    assert moved <= len(near)  # sampling noise alone rewrites nobody


def test_a_log_in_counts_once_its_day_has_closed(fed, site):
    fed.estimate()
    user, clock = site.logins["user"][0], site.logins["time"].max()
    fed.feed(logins=pl.DataFrame({"user": user, "time": [clock], "count": 9}))
    assert fed.estimate()["refitted"] == {}

    fed.feed(logins=pl.DataFrame({"user": user, "time": [clock - timedelta(days=3)], "count": 9}))
    finished = fed.estimate()
    assert (finished["full"], list(finished["refitted"])) == ([], ["logins"])
    assert finished["refitted"]["logins"]["users"] == len(neighbourhood(site, user))

    fed.feed(logins=pl.DataFrame({"user": user, "time": [clock + timedelta(days=1)]}))
    assert fed.estimate()["full"] == ["logins"]


def test_an_empty_store_erases_nothing(deployment, site, expected):
    deployment.load_graph(site.edges)
    files = [f"--{name}={deployment.file(getattr(site, name))}" for name in ("edges", "logins", "traces")]
    deployment.command("fit", *files, "--out", "out", "--write", "--no-report")
    assert "has no events" in deployment.command("estimate", "--once")
    too_early = deployment.attempt("fit", *files, "--out", "out", "--write", "--until", "2001-01-01")
    assert "Neo4j is left as it is" in too_early.output
    deployment.assert_holds(expected)


def test_a_half_loaded_window_is_not_published(deployment, site):
    deployment.load_graph(site.edges)
    deployment.feed(logins=site.logins.head(1000))
    deployment.send(logins=site.logins.tail(-1000))
    stream = deployment.options(IngestOptions)
    with open_cluster(stream.kafka) as cluster:  # a consumer that saw the backlog and then died
        Intake("logins", Store(stream.store, stream.window), cluster, stream)
    refused = deployment.attempt("estimate", "--once")
    assert (refused.exit_code, deployment.count_edges()) == (1, 0)
    assert "has not caught up on logins" in refused.output


def test_an_edge_expires_with_its_cascades(deployment):
    start = datetime(2024, 1, 1, tzinfo=UTC)
    deployment.load_graph(pl.DataFrame({"source": ["a", "c"], "target": ["b", "d"]}))
    for (source, target), day in ((("a", "b"), 0), (("c", "d"), 40)):
        times = [start + timedelta(days=day, hours=hour) for hour in range(8)]
        deployment.feed(traces=pl.concat(passed_on(str(time), source, target, time) for time in times))
        deployment.estimate("--trace-days", 30)
        assert deployment.edges().select("source", "target").rows() == [(source, target)]
    store = Store.existing(deployment.options(StoreOptions))
    assert set(store.events("traces", store.snapshot()).collect()["user"]) == {"c", "d"}


def test_changed_friendships_and_users_are_picked_up(fed, site):
    fed.estimate()
    before = fed.edges()
    source, target = before.select("source", "target").row(0)
    fed.cypher("MATCH (:User {id: $a})-[link:FRIENDS_WITH]-(:User {id: $b}) DELETE link", a=source, b=target)
    fed.cypher(
        "MATCH (friend:User {id: $id}) CREATE (:User {id: 'newcomer'})-[:FRIENDS_WITH]->(friend)", id=target
    )

    finished, after = fed.estimate(), fed.edges()
    assert finished["full"] == []
    assert {refit["users"] for refit in finished["refitted"].values()} == {3}
    assert after.filter(source=source, target=target).is_empty()
    assert set(rewritten(before, after)["target"]) <= {source, target, "newcomer"}
    assert fed.users().filter(user="newcomer")["influenceDegree"].item() >= 1

    fed.cypher("MATCH (user:User {id: 'newcomer'}) DETACH DELETE user")
    fed.estimate("--full")
    ends = pl.col("source", "target").is_in([source, target])
    fed.assert_holds(swaygraph.fit(site.edges.filter(~pl.all_horizontal(ends)), site.logins, site.traces))


def test_groups_given_to_friendships_bring_a_full_pass_over_cascades(fed, site):
    fed.estimate()
    fed.cypher("MATCH (source)-[link:FRIENDS_WITH]->() SET link.group = right(source.id, 1)")
    assert fed.estimate()["full"] == ["cascades"]
    grouped = swaygraph.fit(site.edges.with_columns(group=pl.col("source").str.tail(1)), traces=site.traces)
    assert (
        fed.edges()
        .filter(basis="cascades")["weight"]
        .equals(grouped.influences.sort("source", "target")["weight"])
    )


def test_other_settings_bring_a_full_pass(fed, site):
    fed.estimate()
    fed.estimate("--window-days", 30, "--trace-days", 5)  # a trial deletes nothing
    until = site.logins["time"].max() - timedelta(days=4)
    assert len(fed.estimate("--until", until.isoformat(), "--window-days", 60, "--directed")["full"]) == 2
    fed.assert_holds(
        swaygraph.fit(site.edges, site.logins, site.traces, until=until, window_days=60, directed=True)
    )


def test_steps_give_what_fit_gives(deployment, site):
    steps = site.traces.select(
        "cascade", "user", step=pl.col("time").rank("dense").over("cascade").cast(pl.Int64)
    )
    deployment.load_graph(site.edges)
    deployment.feed(traces=steps)
    deployment.estimate("--model", "paper")
    deployment.assert_holds(swaygraph.fit(site.edges, traces=steps, model="paper"))


def test_unmatched_users_are_counted_and_never_created(deployment, site):
    deployment.load_graph(site.edges.select(pl.all() + "-elsewhere"))
    deployment.feed(traces=site.traces)
    refused = deployment.attempt("estimate", "--once")
    assert refused.exit_code == 1
    assert "None of the" in refused.output
    assert "FAIL  ids" in deployment.attempt("doctor").output

    known = site.edges.head(50)
    deployment.load_graph(known)
    users = len(deployment.users())
    assert deployment.estimate()["unmatchedUsers"] == len(
        {*site.traces["user"]} - {*known["source"], *known["target"]}
    )
    assert len(deployment.users()) == users


@pytest.mark.parametrize("command", ["seeds -k 3", "spread u1 u2", "value u1", "centrality", "report"])
def test_commands_on_live_estimates_say_when_there_are_none(deployment, command):
    refused = deployment.attempt(*command.split())
    assert refused.exit_code == 1
    assert "holds no estimates" in refused.output


def test_decisions_and_analyses_work_on_live_estimates(fed, site, expected):
    fed.estimate()
    fed.cypher(
        "UNWIND $rows AS row MATCH (user:User {id: row.user}) SET user.age = row.age",
        rows=site.traits.to_dicts(),
    )
    seeds = [row["user"] for row in json.loads(fed.command("seeds", "-k", 3, "--json"))]
    assert seeds == swaygraph.select_seeds(expected, k=3)["user"].to_list()
    assert (
        json.loads(fed.command("value", *seeds, "--json"))
        == swaygraph.retention_value(expected, seeds).to_dicts()
    )
    assert "age" in fed.command("analyze", "profile")
    fed.command("report", "--out", "live.html")
    assert seeds[0] in Path("live.html").read_text()


def test_a_forgotten_person_is_gone_and_stays_gone(fed, site, expected):
    fed.estimate()
    person = expected.influences["source"].mode().sort()[0]
    fed.command("estimate", "--once", "--store", "unused")
    assert "nothing was changed" in fed.attempt("forget", person, "--store", "unused").output
    said = fed.command("forget", person, "nobody")
    assert (
        f"Erased {len(site.logins.filter(user=person)) + len(site.traces.filter(user=person))} events" in said
    )
    assert "no event of 'nobody'." in said
    assert "last bytes" in said
    assert "Kafka" in said

    def assert_gone():
        assert fed.edges().filter(pl.any_horizontal(pl.col("source", "target") == person)).is_empty()
        assert fed.cypher("MATCH (user:User {id: $id}) RETURN keys(user) AS keys", id=person) == [
            {"keys": ["id"]}
        ]
        assert person not in live_result(fed.options(StoreOptions)).users["user"]

    assert_gone()
    fed.feed(logins=site.logins.filter(user=person), traces=site.traces.filter(user=person))
    fed.estimate()
    assert_gone()
    others = pl.col("user") != person
    edges = site.edges.filter(pl.all_horizontal(pl.all() != person))
    rest = swaygraph.fit(edges, site.logins.filter(others), site.traces.filter(others))
    assert fed.edges()["weight"].equals(rest.influences.sort("basis", "source", "target")["weight"])
