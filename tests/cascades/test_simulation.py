from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import swaygraph
from swaygraph.cli.main import main
from swaygraph.core.errors import InputError
from swaygraph.core.simulation_cascades import ONE_STEP, Events, run_cascades
from swaygraph.simulation import simulate
from tests.cascades.worlds import by_hand


@pytest.fixture(scope="module")
def site():
    return simulate(1000, ids="integer", end=date(2024, 3, 4))


def test_friend_counts_are_heavy_tailed_and_friendships_distinct(site):
    friends = pl.concat([site.edges["source"], site.edges["target"]]).unique_counts()
    assert friends.mean() == pytest.approx(12, rel=0.1)
    assert friends.max() > 8 * friends.median()
    assert site.edges.is_unique().all()
    assert (site.edges["source"] < site.edges["target"]).all()


def test_events_stop_just_after_the_last_day_closes(site):
    for events in (site.logins, site.traces):
        assert events["time"].is_sorted()
        assert datetime(2024, 3, 4, tzinfo=UTC) < events["time"].max() <= datetime(2024, 3, 4, 1, tzinfo=UTC)
    assert site.logins["time"].dt.date().n_unique() == 92


def test_saturdays_are_quiet(site):
    by_weekday = dict(site.logins.group_by(pl.col("time").dt.weekday()).agg(pl.sum("count")).rows())
    assert by_weekday[6] < 0.85 * by_weekday[2]


def test_planted_weights_are_log_ins_per_log_in(site):
    counts, days = np.zeros((1001, 92)), site.logins["time"].dt.epoch("d").to_numpy()
    counts[site.logins["user"], days - days[0]] = site.logins["count"]
    planted = site.truth.filter(pl.col("target").is_unique().over("basis"), basis="logins")
    slopes = [
        np.polyfit(counts[source, :90], counts[target, 1:91], 1)[0] for source, target, *_ in planted.rows()
    ]
    share_of_first_lag = 1 - np.exp(-2.2)
    assert np.mean(slopes) == pytest.approx(share_of_first_lag * planted["weight"].mean(), rel=0.1)


def test_cascades_on_a_diamond_reach_as_far_as_the_formula_says():
    network, p, runs = by_hand([(0, 1), (0, 2), (1, 3), (2, 3)], []).network, 0.4, 20_000
    finders = Events(np.arange(runs, dtype=np.int32), np.zeros(runs, np.int32), np.zeros(runs))
    events = run_cascades(network, np.full(4, p), finders, ONE_STEP, limit=4 * runs, seed=0)
    assert len(events.users) / runs == pytest.approx(2 + 2 * p - (1 - p**2) ** 2, abs=4 / runs**0.5)
    assert set(zip(events.users, events.when, strict=True)) == {(0, 0), (1, 1), (2, 1), (3, 2)}


def test_a_fit_finds_the_planted_cascade_links(site):
    found = swaygraph.fit(site.edges, traces=site.traces).influences
    planted = site.truth.filter(basis="cascades")
    right = len(found.join(planted, on=["source", "target"]))
    assert min(right / len(found), right / len(planted)) > 0.9


def test_the_seed_decides_all_and_a_basis_can_be_left_out():
    both, one = simulate(100, seed=3), simulate(100, seed=3, basis="cascades")
    assert one.traces.equals(both.traces)
    assert one.logins.is_empty()
    assert one.truth["basis"].unique().to_list() == ["cascades"]
    assert not simulate(100, seed=4).traces.equals(both.traces)


def test_a_size_past_the_limits_is_refused():
    with pytest.raises(InputError, match="users is 3"):
        simulate(3)


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_the_command_writes_five_files(file_format):
    outcome = CliRunner().invoke(
        main, ["simulate", "--out", "site", "--users", "10", "--format", file_format]
    )
    assert outcome.exit_code == 0, outcome.output
    names = {f"{name}.{file_format}" for name in ("edges", "logins", "traces", "truth", "users")}
    assert {path.name for path in Path("site").iterdir()} == names
