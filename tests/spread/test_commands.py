import json
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from neo4j import GraphDatabase

import swaygraph
from swaygraph.cli.main import main


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Ann always moves Bob, who always moves Cat. Dan always moves Eve. Fay ignores Ann."""
    edges = pl.DataFrame({"source": ["ann", "bob", "dan", "ann"], "target": ["bob", "cat", "eve", "fay"]})
    traces = pl.DataFrame(
        {"cascade": list("xxxyy"), "user": ["ann", "bob", "cat", "dan", "eve"], "step": [0, 1, 2, 0, 1]}
    )
    path = tmp_path_factory.mktemp("result")
    swaygraph.fit(edges, traces=traces, directed=True, model="paper").save(path)
    return path


def run(folder, *arguments, env=None):
    outcome = CliRunner().invoke(main, [*arguments, "--from", str(folder), "--json"], env=env)
    assert outcome.exit_code == 0, outcome.output
    return json.loads(outcome.stdout)


def test_seeds_prints_users_with_their_gains(folder):
    assert [(row["user"], row["gain"]) for row in run(folder, "seeds", "-k", "2")] == [("ann", 3), ("dan", 2)]


def test_seeds_reads_exclusions_audience_and_costs_from_files(folder):
    Path("banned.csv").write_text("user\nann\n")
    Path("audience.csv").write_text("user\ncat\n")
    Path("costs.csv").write_text("user,cost\nann,1\nbob,1\ncat,2\ndan,1\n")
    limits = ["--exclude-file", "banned.csv", "--exclude", "bob", "--audience", "audience.csv"]
    rows = run(folder, "seeds", *limits, "--costs", "costs.csv", "--budget", "3")
    assert [(row["user"], row["gain"], row["cost"]) for row in rows] == [("cat", 1, 2)]


def test_spread_counts_shared_reach_once(folder):
    assert run(folder, "spread", "ann", "bob") == [{"users": 2, "spread": 3, "spreadError": 0}]


def test_centrality_prints_users_who_have_edges(folder):
    rows = run(folder, "centrality")
    assert rows[0]["user"] == "ann"
    betweenness = {row["user"]: row["influenceBetweenness"] for row in rows}
    assert betweenness == {"ann": 0, "bob": 1, "cat": 0, "dan": 0, "eve": 0}


def test_a_missing_basis_is_named(folder):
    outcome = CliRunner().invoke(main, ["centrality", "--basis", "logins", "--from", str(folder)])
    assert outcome.exit_code == 1
    assert "no estimates from logins" in outcome.stderr


def test_centrality_writes_to_neo4j_unless_told_not_to(folder, neo4j_variables):
    login = neo4j_variables["NEO4J_USERNAME"], neo4j_variables["NEO4J_PASSWORD"]
    read = "MATCH (user:User) RETURN user.id, user.influenceBetweenness ORDER BY user.id"
    with GraphDatabase.driver(neo4j_variables["NEO4J_URI"], auth=login, telemetry_disabled=True) as driver:
        driver.execute_query("MATCH (node) DETACH DELETE node")
        driver.execute_query("UNWIND ['ann', 'bob', 'fay'] AS id CREATE (:User {id: id})")
        run(folder, "centrality", "--no-write", env=neo4j_variables)
        assert [row[1] for row in driver.execute_query(read).records] == [None] * 3
        run(folder, "centrality", env=neo4j_variables)
        assert [row[1] for row in driver.execute_query(read).records] == [0, 1, None]
    assert CliRunner().invoke(main, ["uninstall", "--yes"], env=neo4j_variables).exit_code == 0
