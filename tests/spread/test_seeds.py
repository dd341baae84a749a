import numpy as np
import polars as pl
import pytest

from swaygraph import InputError, select_seeds, spread
from tests.spread.witness import Worlds, clique, clique_degree, frame, friendships, random_links


def stars(*sizes):
    """Centres 0, 1, ..., each certain to reach its own leaves."""
    return frame(
        [
            (centre, 100 * (centre + 1) + leaf, 1.0)
            for centre, size in enumerate(sizes)
            for leaf in range(size)
        ]
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("audience", [list(range(7)), [1, 2, 5]])
def test_each_seed_is_the_best_next_one_and_its_gain_is_exact(seed, audience):
    links = random_links(seed)
    worlds, before = Worlds(links), []
    for row in select_seeds(frame(links), 4, audience=audience, seed=seed).iter_rows(named=True):
        totals = [worlds.spread([*before, user], audience) for user in range(worlds.size)]
        total = totals[row["user"]]
        assert total > max(totals) - 0.03
        assert abs(row["gain"] - total + worlds.spread(before, audience)) <= 5 * row["gainError"] + 1e-9
        assert abs(row["spread"] - total) <= 5 * row["spreadError"] + 1e-9
        before.append(row["user"])


def test_reported_spread_and_its_error_are_honest():
    links, truth = frame(clique(0, 40, 0.04)), clique_degree(40, 0.04)
    chosen = pl.concat([select_seeds(links, 1, seed=seed, workers=1) for seed in range(20)])
    scores = ((chosen["spread"] - truth) / chosen["spreadError"]).to_numpy()
    assert abs(scores.mean()) < 4 / np.sqrt(len(scores))
    assert 0.5 < scores.std() < 1.6


def test_one_seed_is_enough_for_a_giant_component():
    links = pl.concat([frame(clique(1000, 150, 0.1)), stars(9, 7, 5)])
    chosen = select_seeds(links, 4)
    assert chosen["user"][0] >= 1000
    assert chosen["user"][1:].to_list() == [0, 1, 2]
    assert chosen["gain"].to_list() == pytest.approx([150, 10, 8, 6], abs=0.1)


def test_asking_for_more_than_there_are_gives_everybody_and_no_negative_gain():
    chosen = select_seeds(frame(random_links(0)), 50)
    assert sorted(chosen["user"]) == list(range(7))
    assert chosen["gain"].min() >= 0
    assert chosen["spread"][-1] == pytest.approx(7)


def test_an_excluded_user_is_no_seed_but_still_passes_cascades_on():
    links = pl.concat([stars(9, 5), frame([(7, 0, 0.8)])])
    chosen = select_seeds(links, 1, exclude=[0])
    assert (chosen["user"].item(), chosen["gain"].item()) == (7, pytest.approx(9, abs=0.1))


def test_a_budget_buys_several_cheap_seeds_when_they_reach_more():
    chosen = select_seeds(stars(9, 5, 5, 5), costs={0: 0.3, 1: 0.1, 2: 0.1, 3: 0.1}, budget=0.3)
    assert sorted(chosen["user"]) == [1, 2, 3]
    assert chosen["cost"].to_list() == [0.1] * 3


def test_a_bargain_does_not_crowd_out_a_far_better_seed():
    costs = pl.DataFrame({"user": [0, 1], "cost": [100, 1]})
    assert select_seeds(stars(50, 1), costs=costs, budget=100)["user"].to_list() == [0]


def test_a_few_priced_users_are_found_in_a_large_network():
    links = frame([(user, user + 1, 0.5) for user in range(0, 40_000, 2)])
    assert sorted(select_seeds(links, costs={10: 1, 11: 1, 20: 1}, budget=2)["user"]) == [10, 20]


def test_a_free_seed_is_taken_and_money_is_not_spent_on_nothing():
    chosen = select_seeds(stars(5, 3), costs={0: 1, 1: 0, 100: 1}, budget=10)
    assert sorted(chosen["user"]) == [0, 1]


@pytest.mark.parametrize("limits", [{"k": 0}, {"budget": 0.5}, {"exclude": [0, 100]}])
def test_with_nobody_to_choose_the_table_is_empty(limits):
    chosen = select_seeds(stars(1), **limits)
    assert chosen.is_empty()
    assert chosen.schema["user"] == pl.Int64


def test_row_order_and_workers_change_no_seed():
    links = friendships(2000, 8, 0.15)
    assert select_seeds(links, 5, workers=1).equals(select_seeds(links.reverse(), 5, workers=3))


@pytest.mark.parametrize("users", [[0], [2, 5], [1, 1, 4, 6]])
def test_the_spread_of_a_given_set_agrees_with_exact_enumeration(users):
    links = random_links(3)
    count, reached, error = spread(frame(links), users).row(0)
    assert count == len(set(users))
    assert abs(reached - Worlds(links).spread(users)) <= 5 * error + 1e-9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"k": -1}, "k is -1"),
        ({"k": 2.5}, "k is 2.5"),
        ({"budget": float("nan")}, "budget is nan"),
        ({"costs": {0: 1}}, "no budget"),
        ({"costs": {0: -1}, "budget": 1}, "user '0' is -1"),
        ({"costs": {0: "dear"}, "budget": 1}, "user '0' is 'dear'"),
        ({"costs": {"nobody": 1}, "budget": 1}, "Nobody who has a cost"),
        ({"audience": ["nobody"]}, "Nobody in the audience"),
    ],
)
def test_bad_limits_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        select_seeds(stars(3), **settings)


def test_the_spread_of_a_stranger_is_refused():
    with pytest.raises(InputError, match="'007' is not in the network"):
        spread(frame([(7, 8, 0.5)]), ["007"])
