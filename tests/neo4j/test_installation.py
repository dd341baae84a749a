import polars as pl
import pytest

from swaygraph.connector.library import run_query
from swaygraph.connector.loading import load_graph
from swaygraph.connector.publisher import Written
from swaygraph.connector.removal import uninstall
from swaygraph.core.errors import InputError
from tests.neo4j.owner import RUN, influences, users

OWNERS_GRAPH = """
CREATE (a:User:Admin {id: 'a', name: 'Ada', susceptibility: 'high'}), (b:User {id: 'b'}),
       (a)-[:FRIENDS_WITH {since: 2020}]->(b),
       (a)-[:INFLUENCES {basis: 'cascades', weight: 0.9}]->(b), (b)-[:INFLUENCES]->(:Brand {loginImpact: 3})
"""


def test_uninstall_leaves_the_graph_exactly_as_it_was(owner_on_each_release):
    owner = owner_on_each_release
    owner.drop_schema()
    owner.run(OWNERS_GRAPH)
    owner.run("CREATE INDEX the_owners FOR (u:User) ON (u.sway_loginImpact)")
    before = owner.everything()

    assert owner.command("install", "--prefix", "sway_").exit_code == 0
    owner.publish(influences(("a", "b", 0.1), ("b", "a", 0.2)), users(a=2.0), prefix="sway_")
    owner.publish(influences(("a", "b", 0.3)), users(a=2.0), prefix="sway_")
    owner.publisher(prefix="sway_").write_properties(pl.DataFrame({"user": ["b"], "influenceCommunity": [0]}))
    assert owner.edges() == [("a", "b", 0.3), ("a", "b", 0.9)]
    assert owner.run("MATCH (a:Admin) RETURN a.sway_influenceDegree, a.susceptibility") == [(2.0, "high")]
    removed = owner.command("uninstall", "--yes")

    assert removed.stdout == "Removed from :User: edges 1, users' properties 2, indexes 2.\n"
    assert owner.everything() == before


def test_a_clash_stops_every_writer_and_uninstall_spares_the_owners_values(owner):
    owner.drop_schema()
    owner.run(OWNERS_GRAPH)
    before = owner.everything()

    refused = owner.command("install")
    with pytest.raises(InputError, match="susceptibility"):
        owner.publish(influences(("a", "b", 0.1)))
    owner.publisher().erase(["a"])
    owner.command("uninstall", "--yes")

    assert refused.exit_code == 1
    assert "already have susceptibility" in refused.stderr
    assert "--prefix" in refused.stderr
    assert owner.everything() == before


def test_a_property_that_the_owner_adds_after_install_stays_theirs(owner):
    owner.add_users("a")
    owner.publish(influences(), users(a=2.0))
    owner.run("MATCH (user:User) SET user.loginImpact = 7")

    owner.publish(influences(), users(a=3.0))
    with pytest.raises(InputError, match="already have loginImpact"):
        owner.publish(influences(), users(a=3.0).with_columns(loginImpact=0.5))
    uninstall(owner.graph().database, "User")

    assert owner.run("MATCH (n) RETURN properties(n)") == [({"id": "a", "loginImpact": 7},)]


def test_a_new_prefix_or_a_later_format_is_refused(owner):
    owner.add_users("a")
    owner.publish(influences(), users(a=2.0))

    assert "with the prefix '', not 'x'" in owner.command("install", "--prefix", "x").stderr
    owner.run("MATCH (n:Swaygraph) SET n.format = 2")
    assert "Upgrade swaygraph" in owner.command("install").stderr


def test_uninstall_asks_first_and_refuses_while_an_estimator_runs(owner):
    owner.add_users("a", "b")
    owner.publisher().publish(influences(("a", "b", 0.1)), users(a=2.0), RUN)

    assert owner.command("uninstall", input="n\n").exit_code == 1
    assert "Stop it first" in owner.command("uninstall", "--yes", "--lease-seconds", "1").stderr
    assert owner.edges() == [("a", "b", 0.1)]


def test_two_labels_are_installed_and_removed_apart(owner):
    owner.run("CREATE (:User {id: 'a'}), (:User {id: 'b'}), (:Shop {id: 'a'}), (:Shop {id: 'b'})")
    owner.publish(influences(("a", "b", 0.1)))

    assert owner.publish(influences(("b", "a", 0.2)), label="Shop") == Written(created=1)
    owner.command("uninstall", "--yes", "--label", "Shop")
    assert owner.run("MATCH ()-[e:INFLUENCES]->() RETURN e.weight") == [(0.1,)]


@pytest.mark.parametrize("name", ["it's a `name` \\u0060 \\ $x {id: 'User'} // é\n", "null"])
def test_any_name_is_only_a_name(owner_on_each_release, name):
    owner = owner_on_each_release
    names = dict.fromkeys(("label", "key", "relationship", "prefix"), name)
    graph = owner.graph(**names)
    load_graph(graph, pl.DataFrame({"source": ["a' OR 1=1 //"], "target": ["b`}) DELETE"]}))
    owner.drop_schema(keep=("constraint_", "swaygraph_User"))
    before = owner.everything()

    owner.publish(influences((*graph.friendships().row(0), 0.1)), users(**{"b`}) DELETE": 2.0}), **names)

    held = owner.run(
        "MATCH (a)-[e:INFLUENCES]->(b), (a)-[f]->(b) RETURN labels(b), properties(b), type(f), e.swaygraph"
    )
    assert held == [([name], {name: "b`}) DELETE", f"{name}influenceDegree": 2.0}, name, name)]
    assert run_query(owner.graph(), "influenced-by", user="a' OR 1=1 //")["user"].to_list() == ["b`}) DELETE"]
    uninstall(graph.database, name)
    assert owner.everything() == before
