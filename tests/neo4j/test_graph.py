from datetime import date
from pathlib import Path

import polars as pl

from swaygraph.connector.loading import Loaded, load_graph
from tests.neo4j.owner import influences, users


def failed(graph):
    return {check.name: check.detail for check in graph.checks() if not check.ok}


def test_friendships_come_as_text_and_only_between_users(owner_on_each_release):
    owner = owner_on_each_release
    owner.run(
        "CREATE (a:User:Admin {id: 1})-[:FRIENDS_WITH]->(b:User {id: '007'}), (b)-[:BLOCKS]->(a), "
        "(b)-[:FRIENDS_WITH]->(:User {id: 3.0}), (a)-[:FRIENDS_WITH]->(:User), "
        "(a)-[:FRIENDS_WITH]->(:Bot {id: 4})-[:FRIENDS_WITH]->(b)"
    )
    graph = owner.graph()

    assert sorted(graph.friendships().rows()) == [("007", "3"), ("1", "007")]
    assert graph.matching(pl.Series(["1", "1", "7", "007", "3", "4"])) == 3


def test_an_empty_graph_gives_empty_frames(owner):
    graph = owner.graph()

    assert graph.friendships().schema == {"source": pl.String, "target": pl.String}
    assert graph.traits().schema == {"user": pl.String}
    assert graph.matching(pl.Series([], dtype=pl.String)) == 0


def test_the_fingerprint_follows_the_owners_changes_and_not_ours(owner):
    graph = owner.graph()
    owner.add_users("a", "b")
    alone = graph.fingerprint()
    owner.befriend(("a", "b"))
    friends = graph.fingerprint()
    owner.publish(influences(("a", "b", 0.1)))

    assert alone != friends == graph.fingerprint()


def test_friendships_may_themselves_be_called_influences(owner):
    owner.run("CREATE (:User {id: 'a'})-[:INFLUENCES]->(:User {id: 'b'})")
    owner.publish(influences(("b", "a", 0.1)), relationship="INFLUENCES")
    graph = owner.graph(relationship="INFLUENCES")

    assert graph.friendships().rows() == [("a", "b")]
    assert graph.fingerprint() == (2, 1)


def test_traits_are_the_owners_scalars(owner):
    owner.run(
        "CREATE (:User {id: 1, age: 30, city: 'Oslo', joined: date('2020-01-02'), tags: ['x'], zip: 1}), "
        "(:User {id: 2, age: 41.5, joined: datetime('2021-03-04T05:06Z'), zip: 'N1'})"
    )
    owner.publish(influences(), users(**{"1": 2.0}))

    assert owner.graph().traits().sort("user").to_dict(as_series=False) == {
        "user": ["1", "2"],
        "age": [30, 41.5],
        "city": ["Oslo", None],
        "joined": [date(2020, 1, 2), date(2021, 3, 4)],
        "zip": ["1", "N1"],
    }


def test_load_graph_adds_only_what_is_missing(owner_on_each_release):
    owner = owner_on_each_release
    owner.drop_schema()
    owner.add_users(7)
    Path("edges.csv").write_text("source,target\n7,007\n007,NA\n007,NA\nNA,007\n")

    first, second = (owner.command("load-graph", "--edges", "edges.csv").stdout for _ in range(2))

    assert (first, second) == ("Created 2 users and 3 friendships.\n", "Created 0 users and 0 friendships.\n")
    held = owner.run("MATCH (a:User)-[f:FRIENDS_WITH]->(b:User) RETURN a.id, b.id, keys(f)")
    assert sorted(held, key=str) == [("007", "NA", []), ("NA", "007", []), (7, "007", [])]


def test_load_graph_keeps_number_ids_and_groups(owner):
    edges = pl.DataFrame({"source": [1, 1, 2], "target": [2, 2, 3], "group": ["work", "home", None]})
    edges.write_parquet("edges.parquet")

    owner.command("load-graph", "--edges", "edges.parquet")

    assert owner.run("MATCH (u:User) RETURN u.id ORDER BY u.id") == [(1,), (2,), (3,)]
    assert sorted(owner.graph().friendships().rows()) == [("1", "2", "home"), ("2", "3", None)]


def test_a_graph_of_many_pages_comes_back_whole(owner):
    row = pl.int_range(30_000)
    edges = pl.select(source=row % 12_007, target=row // 1000).cast(pl.String)
    graph = owner.graph()

    assert load_graph(graph, edges) == Loaded(12_007, 30_000)
    assert graph.friendships().sort(pl.all()).equals(edges.sort(pl.all()))


def test_each_failed_check_names_its_remedy(owner):
    owner.drop_schema()
    owner.run("CREATE (:Person {uid: 1})-[:KNOWS]->(:Person {uid: 2})")
    person = {"label": "Person", "key": "uid", "relationship": "KNOWS"}

    assert "--label (found: Person)" in failed(owner.graph())["Users"]
    wrong_names = failed(owner.graph(label="Person"))
    assert "--key (found: uid)" in wrong_names["Key"]
    assert "--relationship (found: KNOWS)" in wrong_names["Friendships"]
    assert "swaygraph install" in failed(owner.graph(**person))["Indexes"]
    owner.publish(influences(), **person)
    assert failed(owner.graph(**person)) == {}
    owner.run("CREATE (:Person {uid: '2'})")
    assert "duplicate uid, such as '2'" in failed(owner.graph(**person))["Key"]
