"""The report's own arithmetic: its intervals, and the part of the network that it carries."""

import numpy as np
import polars as pl
import pytest

from swaygraph.report.leaders import top_influencers
from swaygraph.report.network import Limits, part_that_matters


def leaders_of(result, basis):
    return top_influencers(result, result.users.with_columns(friends=0), basis)


def test_impact_margins_add_up_in_squares(result):
    for row in leaders_of(result, "logins"):
        edges = result.influences.filter(source=row["user"], basis="logins")
        assert row["value"] == pytest.approx(edges["weight"].sum())
        assert row["high"] - row["value"] == pytest.approx(np.linalg.norm(edges["high"] - edges["weight"]))


def test_degree_intervals_are_wider_than_the_simulation_error_alone(result):
    errors = dict(result.users.select("user", "influenceDegreeError").rows())
    for row in leaders_of(result, "cascades"):
        assert 1 <= row["low"] < row["value"] - 1.645 * errors[row["user"]]
        assert row["value"] + 1.645 * errors[row["user"]] < row["high"] < 2 * row["value"]


@pytest.fixture
def hub_site():
    """User 0 moves everybody, and each other user moves the next. Influence falls with the id."""
    ids = [str(user) for user in range(1000)]
    users = pl.DataFrame({"user": ids, "influenceDegree": np.arange(1000.0, 0, -1)})
    edges = pl.DataFrame(
        {"source": ["0"] * 999 + ids[1:-1], "target": ids[1:] + ids[2:], "basis": "cascades"}
    )
    weights = np.random.default_rng(0).random(len(edges))
    return users.with_columns(loginImpact=pl.lit(None, pl.Float64)), edges.with_columns(weight=weights)


def pairs_of(part):
    return set(
        zip(*(part.users["user"].gather(part.edges[end]) for end in ("source", "target")), strict=True)
    )


def test_a_small_site_is_carried_whole(hub_site):
    users, edges = hub_site
    part = part_that_matters(users.reverse(), edges, pl.Series(["7"]), Limits())
    assert part.users["user"].equals(users["user"])
    assert pairs_of(part) == set(edges.select("source", "target").rows())


def test_a_hub_leaves_room_for_the_next_leaders_and_the_featured(hub_site):
    users, edges = hub_site
    part = part_that_matters(users, edges, pl.Series(["900"]), Limits(edges=30, users=20, edges_a_side=5))
    strongest = edges.filter(source="0").top_k(5, by="weight").select("source", "target").rows()
    assert len(part.edges) == 30
    assert pairs_of(part) >= {*strongest, ("1", "2"), ("5", "6"), ("899", "900"), ("900", "901")}
    assert part.users.select("user", "moves", "movedBy").row(0) == ("0", 999, 0)
    assert len(part.users) < 30
