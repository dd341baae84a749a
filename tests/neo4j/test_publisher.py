import math
import random

import polars as pl
import pytest

from swaygraph.connector.publisher import Changed, Written
from swaygraph.core.errors import InputError
from tests.neo4j.owner import NO_USERS, RUN, influences, users

STAMPS = "MATCH (a)-[e:INFLUENCES]->(b) RETURN a.id + b.id, [elementId(e), e.updatedAt]"


def test_an_edge_has_every_property_of_the_contract(owner_on_each_release):
    owner = owner_on_each_release
    owner.add_users("a", "b")

    written = owner.publish(influences(("a", "b", 0.25)), users(a=1.25))

    ((edge,),) = owner.run("MATCH (:User {id: 'a'})-[e:INFLUENCES]->(:User {id: 'b'}) RETURN properties(e)")
    assert edge.pop("updatedAt").tzinfo is not None
    assert edge == {
        "basis": "cascades",
        "weight": 0.25,
        "low": 0.125,
        "high": 0.5,
        "confidence": 0.75,
        "evidence": 12,
        "swaygraph": "User",
    }
    assert owner.degrees() == {"a": 1.25}
    assert written == Written(created=1, users=1)


def test_only_differences_are_written_and_edges_keep_their_identity(owner_on_each_release):
    owner = owner_on_each_release
    owner.add_users("a", "b", "c")
    owner.publish(influences(("a", "b", 0.1), ("b", "c", 0.2), ("c", "a", 0.3)), users(a=2.0, b=3.0, c=4.0))
    before = dict(owner.run(STAMPS))

    written = owner.publish(
        influences(("a", "b", 0.1), ("b", "c", 0.4), ("a", "c", 0.5)), users(a=2.0, b=5.0)
    )

    after = dict(owner.run(STAMPS))
    assert written == Written(created=1, updated=1, deleted=1, users=2)
    assert owner.edges() == [("a", "b", 0.1), ("a", "c", 0.5), ("b", "c", 0.4)]
    assert owner.degrees() == {"a": 2.0, "b": 5.0}
    assert after["ab"] == before["ab"]
    assert after["bc"][0] == before["bc"][0]
    assert after["bc"][1] > before["bc"][1]


def test_no_difference_writes_nothing(owner):
    owner.add_users("a", "b")
    publisher, state = owner.publisher(lease_seconds=600), (influences(("a", "b", 0.1)), users(a=2.0), RUN)
    publisher.publish(*state)
    before = owner.everything()

    assert publisher.publish(*state) == Written()
    assert publisher.publish(*state, partial=Changed(pl.Series(["b"]))) == Written()
    assert owner.everything() == before


def test_a_partial_publish_touches_only_its_part(owner):
    owner.add_users("a", "b", "c", "d")
    publisher = owner.publisher()
    publisher.publish(
        influences(("a", "b", 0.1), ("a", "c", 0.2), ("a", "d", 0.3)), users(a=2.0, b=3.0, c=4.0), RUN
    )

    written = publisher.publish(
        influences(("d", "b", 0.5)), users(b=None, d=7.0), RUN, partial=Changed(pl.Series(["b", "c"]))
    )

    assert written == Written(created=1, deleted=2, users=2)
    assert owner.edges() == [("a", "d", 0.3), ("d", "b", 0.5)]
    assert owner.degrees() == {"a": 2.0, "c": 4.0, "d": 7.0}
    assert publisher.intact()


def test_any_sequence_of_publishes_ends_in_the_last_state(owner):
    rng, ids = random.Random(0), [str(number) for number in range(12)]
    owner.add_users(*ids[:6], *map(int, ids[6:]))
    publisher, state = owner.publisher(), {}
    for turn in range(15):
        targets = ids if turn % 5 == 0 else rng.sample(ids, 4)
        fresh = {
            (rng.choice(ids), rng.choice(targets), rng.choice(["logins", "cascades"])): rng.choice([0.1, 0.2])
            for _ in range(60)
        }
        state = {edge: weight for edge, weight in state.items() if edge[1] not in targets} | fresh
        frame = influences(
            *((source, target, weight, basis) for (source, target, basis), weight in fresh.items())
        )
        publisher.publish(
            frame, NO_USERS, RUN, partial=None if targets is ids else Changed(pl.Series(targets))
        )

        held = owner.run(
            "MATCH (a)-[e:INFLUENCES]->(b) RETURN toString(a.id), toString(b.id), e.basis, e.weight"
        )
        assert sorted(held) == sorted((*edge, weight) for edge, weight in state.items())


def test_keys_of_either_type_are_found_and_007_is_not_7(owner):
    owner.add_users(7, "42", 9.0, "NA", 2**63 - 1)
    edges = influences(("7", "42", 0.1), ("9", "NA", 0.2), ("007", "42", 0.3), (str(2**63 - 1), "7", 0.4))

    written = owner.publish(edges, users(**{"007": 5.0, "9": 2.0}))

    assert owner.edges() == [(7, "42", 0.1), (9.0, "NA", 0.2), (2**63 - 1, 7, 0.4)]
    assert owner.degrees() == {9.0: 2.0}
    assert written == Written(created=3, users=1, unmatched=1, skipped=1)
    assert owner.run("MATCH (u:User) RETURN count(u)") == [(5,)]


def test_nodes_that_share_a_key_are_one_user(owner):
    owner.add_users("a", "a", 1, "1")
    state = influences(("a", "1", 0.1), ("1", "a", 0.2)), users(a=2.0)

    assert owner.publish(*state) == Written(created=2, users=1)
    assert owner.publish(*state) == Written()
    assert owner.run("MATCH (a)-[:INFLUENCES]->()-[:INFLUENCES]->(a) RETURN count(*)") == [(2,)]
    assert owner.run("MATCH (u:User) RETURN count(u.influenceDegree)") == [(1,)]


def test_matching_nobody_is_an_error_that_deletes_nothing(owner):
    owner.add_users("a", "b")
    owner.publish(influences(("a", "b", 0.1)))

    with pytest.raises(InputError, match=r"None of the 2 users, such as 'x'.*--label and --key"):
        owner.publish(influences(("x", "y", 0.1)))
    assert owner.edges() == [("a", "b", 0.1)]


def test_nan_never_reaches_the_graph(owner):
    owner.add_users("a", "b")

    with pytest.raises(InputError, match="finite"):
        owner.publish(influences(("a", "b", math.nan)))
    owner.publish(influences(), users(a=math.nan, b=math.inf))

    assert (owner.edges(), owner.degrees()) == ([], {})


def test_a_dry_run_counts_and_leaves_no_trace(owner):
    owner.add_users("a", "b")
    before, state = owner.everything(), (influences(("a", "b", 0.1), ("a", "x", 0.1)), users(a=2.0))

    expected = owner.publisher().publish(*state, RUN, dry_run=True)

    assert owner.everything() == before
    assert expected == owner.publish(*state) == Written(created=1, users=1, unmatched=1, skipped=1)


@pytest.mark.parametrize(
    "damage",
    [
        "MATCH ()-[e:INFLUENCES]->() DELETE e",
        "MATCH (a)-[e:INFLUENCES]->(b) CREATE (a)-[copy:INFLUENCES]->(b) SET copy = properties(e)",
        "MATCH (n) DETACH DELETE n WITH count(*) AS gone CREATE (:User {id: 'a'}), (:User {id: 'b'})",
    ],
    ids=["edges deleted", "edges doubled", "wiped"],
)
def test_damage_is_noticed_and_a_full_publish_repairs_it(owner, damage):
    owner.add_users("a", "b")
    publisher, state = owner.publisher(), (influences(("a", "b", 0.1)), users(a=2.0), RUN)
    assert not publisher.intact()
    publisher.publish(*state)
    assert publisher.intact()

    owner.run(damage)
    assert not publisher.intact()
    publisher.publish(influences(), NO_USERS, RUN, partial=Changed(pl.Series(["a"])))
    assert not publisher.intact()
    publisher.publish(*state)

    assert publisher.intact()
    assert (owner.edges(), owner.degrees()) == ([("a", "b", 0.1)], {"a": 2.0})


def test_a_restored_backup_with_as_many_edges_is_noticed(owner):
    owner.add_users("a", "b")
    publisher = owner.publisher()
    publisher.publish(influences(("a", "b", 0.1)), NO_USERS, RUN)
    ((backup,),) = owner.run("MATCH (n:Swaygraph) RETURN properties(n)")
    publisher.publish(influences(("a", "b", 0.2)), NO_USERS, RUN)

    owner.run("MATCH (n:Swaygraph), ()-[e:INFLUENCES]->() SET n = $backup, e.weight = 0.1", backup=backup)

    assert not publisher.intact()


def test_edges_of_a_node_that_is_no_longer_a_user_go(owner):
    owner.add_users("a", "b", "c")
    owner.publish(influences(("a", "b", 0.1), ("b", "c", 0.2), ("a", "c", 0.3)))
    owner.run("MATCH (b:User {id: 'b'}) REMOVE b:User")

    assert owner.publish(influences(("a", "c", 0.3))) == Written(deleted=2)


def test_erasing_and_centralities_need_no_lease(owner):
    owner.add_users("a", "b", 3)
    estimator = owner.publisher()
    state = influences(("a", "b", 0.1), ("b", "3", 0.2), ("3", "a", 0.3)), users(a=2.0, b=3.0), RUN
    estimator.publish(*state)
    other = owner.publisher()

    other.write_properties(pl.DataFrame({"user": ["a", "3"], "influencePageRank": [1.5, 0.5]}))
    other.write_properties(pl.DataFrame({"user": ["a", "b"], "influencePageRank": [2.5, 0.5]}))
    assert estimator.publish(*state) == Written()
    other.erase(["b"])

    assert owner.edges() == [(3, "a", 0.3)]
    assert owner.run("MATCH (u:User) RETURN properties(u) ORDER BY u.id") == [
        ({"id": "a", "influenceDegree": 2.0, "influencePageRank": 2.5},),
        ({"id": "b"},),
        ({"id": 3},),
    ]
