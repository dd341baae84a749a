"""Known answers on one small graph, on each release, under the default names and under odd ones."""

import json
import math
import random
import re
from pathlib import Path

import networkx as nx
import pytest
from click.testing import CliRunner

from swaygraph.cli.main import main
from swaygraph.connector.library import run_query
from swaygraph.cypher.queries import queries
from tests.neo4j.owner import Owner, influences
from tests.neo4j.village import ODD_NAMES, build_village

approx = pytest.approx

ANSWERS = [
    ("top-influencers", {"limit": 2}, [
        ("cascades", "ada", 2.5, 0.01, 3), ("cascades", "bo", 1.8, 0.01, 2),
        ("logins", "eve", 1.5, None, 1), ("logins", "ada", 0.3, None, 1),
    ]),
    ("top-influencers", {"basis": "logins", "limit": 1}, [("logins", "eve", 1.5, None, 1)]),
    ("profile", {"user": "ada"}, [("ada", 3, 1, 2.5, 0.3, None, None, 3.0, 0, 2.0)]),
    ("influencers-of", {"user": "cy"}, [
        ("bo", "cascades", 0.5, 0.25, 1.0, 0.75), ("ada", "cascades", 0.1, 0.05, 0.2, 0.75),
    ]),
    ("influenced-by", {"user": "ada", "basis": "logins"}, [("bo", "logins", 0.3, 0.15, 0.6, 0.75)]),
    ("likeliest-path", {"source": "ada", "target": "di"}, [
        (1, "ada", "bo", "cascades", 0.8, 0.8), (2, "bo", "cy", "cascades", 0.5, 0.4),
        (3, "cy", "di", "cascades", 0.25, 0.1),
    ]),
    ("likeliest-path", {"source": "ada", "target": "bo", "basis": "logins"}, [
        (1, "ada", "bo", "logins", 0.3, 0.3),
    ]),
    ("likeliest-path", {"source": "pop", "target": "ada"}, []),
    ("likeliest-path", {"source": "ada", "target": "ada"}, []),
    ("popular-but-ignored", {}, [("pop", 6, 5.0), ("di", 4, 0.5)]),
    ("hidden-influencers", {"maxFriends": 3}, [("eve", 2, 1, 1.5), ("bo", 3, 2, 0.7)]),
    ("rising-and-fading", {}, [("ada", "rising", 2.0, 1.25, 1.25), ("eve", "fading", 0.5, 1.5, -0.75)]),
    ("going-quiet", {}, [("eve", 20, 1, 1.5), ("cy", 9, 1, 0.25)]),
    ("win-back", {"user": "di"}, [("ada", "cascades", 0.05, 0.75, 0, 3.0)]),
    ("single-influencer", {}, [("bo", "ada", 0.8, 0), ("ada", "bo", 0.2, 1)]),
    ("independent", {}, [("pop", 5.0, 0, None), ("eve", 1.0, 20, None)]),
    ("mutual", {}, [("ada", "bo", "cascades", 0.8, 0.2)]),
    ("strongest-edges", {"limit": 1}, [("eve", "di", "logins", 1.5, 0.75, 3.0, 12)]),
    ("segment-flow", {"basis": "cascades"}, [(0, 0, 2, 1.0), (0, 1, 3, 0.65), (1, 1, 1, 0.25)]),
    ("segment-flow", {"segment": "home town", "basis": "logins"}, [
        (None, None, 1, 1.5), ("Oslo", None, 1, 0.3),
    ]),
    ("brokers", {}, [("bo", 2.0, 0.5, 0)]),
    ("communities", {}, [(0, 2, "ada", 0.9), (1, 2, "cy", 0.3)]),
    ("run-facts", {}, None),
    ("explain-edge", {"source": "ada", "target": "cy"}, None),
    ("freshness", {}, None),
]  # fmt: skip


@pytest.fixture(scope="class", params=[{}, ODD_NAMES], ids=["default names", "odd names"])
def village(request, release_variables):
    with Owner(release_variables) as owner:
        build_village(owner, request.param)
        yield owner


class TestVillage:
    @pytest.mark.parametrize(("name", "given", "rows"), [case for case in ANSWERS if case[2] is not None])
    def test_known_answer(self, village, name, given, rows):
        assert run_query(village.graph(), name, **given).rows() == [approx(row) for row in rows]

    def test_explain_edge(self, village):
        (edge,) = run_query(village.graph(), "explain-edge", source="ada", target="cy").to_dicts()

        assert (edge["weight"], edge["evidence"], edge["rank"]) == (0.1, 12, 2)
        assert re.search(r"12 attempts.* 10.0 of 100 cascades.* 75%", edge["why"])

    def test_run_facts(self, village):
        facts = dict(run_query(village.graph(), "run-facts").rows())

        assert (facts["model"], facts["windowDays"], facts["loginsFalseShare"]) == ("robust", "91", "0.02")

    def test_freshness(self, village):
        answer = run_query(village.graph(), "freshness")

        assert answer.select("basis", "edges", "estimatorRunning").rows() == [
            ("cascades", 6, False),
            ("logins", 2, False),
        ]
        assert answer["newestEdge"].equals(answer["publishedAt"])
        assert answer["secondsAgo"].is_between(0, 600).all()

    def test_what_show_prints_runs_as_pasted(self, village):
        shown = village.command("query", "influencers-of", "--param", "user=ada", "--show").stdout
        parameters, statement = shown.split("\n", 1)
        ((values,),) = village.run(parameters.replace(":param", "RETURN"))

        assert village.run(statement, **values) == [("bo", "cascades", 0.2, 0.1, 0.4, 0.75)]


def test_every_query_has_a_known_answer_and_is_listed_with_no_server():
    listed = json.loads(CliRunner().invoke(main, ["query", "--json"]).stdout)

    assert {entry["name"] for entry in listed} == {name for name, _, _ in ANSWERS}
    assert all(entry["summary"].endswith("?") for entry in listed)
    assert {name for entry in listed for name in entry["required"]} == {"user", "source", "target"}


def test_the_docs_list_every_query():
    page = (Path(__file__).parents[2] / "docs" / "cypher.md").read_text()

    assert [name for name in queries() if f"| `{name}` |" not in page] == []


def test_the_likeliest_path_is_dijkstras(owner_on_each_release):
    owner, rng = owner_on_each_release, random.Random(1)
    network = nx.relabel_nodes(nx.gnm_random_graph(40, 130, seed=1, directed=True), str)
    nx.set_edge_attributes(network, {edge: rng.choice([0.01, 0.3, 0.9, 1.0]) for edge in network.edges}, "p")
    owner.add_users(*network)
    owner.publish(influences(*network.edges(data="p")))
    graph = owner.graph()
    distances = nx.single_source_dijkstra_path_length(
        network, "0", weight=lambda _, __, edge: -math.log(edge["p"])
    )

    for target in distances.keys() - {"0"}:
        path = run_query(graph, "likeliest-path", source="0", target=target, hops=12)
        assert ["0", *path["target"]] == [*path["source"], target]
        assert path["source"].is_unique().all()
        assert path["chance"][-1] == approx(math.exp(-distances[target]))
    assert len(distances) > 30


def test_the_command_finds_number_keys_and_prints_each_format(owner):
    owner.add_users(7, "007", "=cmd")
    owner.publish(influences(("=cmd", "7", 0.5), ("7", "007", 0.25)))

    def ask(user, *flags):
        return owner.command("query", "influencers-of", "--param", f"user={user}", *flags).stdout

    assert [(row["influencer"], row["weight"]) for row in json.loads(ask("007", "--json"))] == [(7, 0.25)]
    assert ask("7", "--csv").splitlines()[1].startswith("'=cmd,cascades,0.5")
    assert "=cmd" in ask("7")
    assert json.loads(ask("=cmd", "--json")) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mutuals", "Did you mean mutual?"),
        ("../gds/pagerank", "There is no query"),
        ("profile", "Add --param user=ID"),
        ("profile --param user", "like --param user=42"),
        ("profile --param user=nobody", "No :User has the id 'nobody'"),
        ("mutual --param top=3", "It takes basis, limit"),
        ("mutual --param limit=-1", "Give a number from 0 up"),
        ("mutual --param limit=few", "Give a number from 0 up"),
        ("mutual --param basis=login", "one of any, cascades, logins"),
        ("segment-flow --param segment=contry", "No user has the property 'contry'"),
    ],
)
def test_a_wrong_question_names_its_remedy(owner, arguments, message):
    outcome = owner.command("query", *arguments.split())

    assert outcome.exit_code == 1
    assert message in outcome.stderr
