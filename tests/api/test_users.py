"""Ids become positions exactly. A dictionary is the witness."""

import random

import polars as pl
import pytest

from swaygraph.core.network import OUTSIDER
from swaygraph.streaming.users import Users


def assert_finds(known, asked):
    users = Users.named_in(pl.Series(known[::2], dtype=pl.String), pl.Series(known[1::2], dtype=pl.String))
    positions = {user: position for position, user in enumerate(sorted(set(known), key=str.encode))}
    assert users.ids.to_list() == list(positions)
    found = users.positions(pl.Series(asked, dtype=pl.String))
    assert found.tolist() == [positions.get(user, OUTSIDER) for user in asked]


def random_ids(rng, count):
    return ["".join(rng.choices("07aé", k=rng.choice((1, 3, 6, 14)))) for _ in range(count)]


@pytest.mark.parametrize(("known", "asked"), [(0, 5), (5, 0), (1, 9), (64, 500), (3000, 210_000)])
def test_each_id_finds_its_own_position_or_none(known, asked):
    rng = random.Random(known)
    assert_finds(random_ids(rng, known), random_ids(rng, asked))


def test_ids_that_share_a_hash_stay_apart(monkeypatch):
    real_hash = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda ids, seed: real_hash(ids, seed) % (4 << 2 * seed))
    rng = random.Random(0)
    assert_finds(random_ids(rng, 20), random_ids(rng, 2000))
