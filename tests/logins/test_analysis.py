"""The analyses and their commands, on a simulated site whose truth is known."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from scipy.stats import poisson

import swaygraph
from benchmarks.login_sites import lagged, model_site
from swaygraph.cli.main import main
from swaygraph.core.executors import SERIAL
from swaygraph.core.logins.baseline import BASELINE_DECAY, fit_baseline
from swaygraph.core.logins.batches import Batch
from swaygraph.core.logins.comparison import MODELS, compare_models
from swaygraph.core.logins.priors import STARTING_PRIORS, Model, Transform, published_model
from swaygraph.core.logins.profile import regress_confidence
from swaygraph.login_analysis import analyze, profile, retention_value, targeting
from tests.logins.enumeration import published_problem


@pytest.fixture(scope="module")
def site():
    return swaygraph.simulate(300, friends=8, basis="logins", ids="integer")


@pytest.fixture(scope="module")
def result(site):
    return swaygraph.fit(site.edges, logins=site.logins, users=site.traits)


def egos_of(effects, seed=0):
    site = model_site(np.random.default_rng(seed), effects, days=120)
    return Batch.of(site.network, site.activity, site.network.users[: len(effects)])


def poisson_regression(counts, design):
    """Coefficients, their standard errors and the deviance, by Newton's method."""
    coefficients = np.eye(design.shape[1])[0] * np.log(counts.mean())
    for _ in range(25):
        rate = np.exp(design @ coefficients)
        covariance = np.linalg.inv(design.T * rate @ design)
        coefficients += covariance @ design.T @ (counts - rate)
    return coefficients, np.sqrt(np.diag(covariance)), -2 * poisson.logpmf(counts, rate).sum()


def test_the_baseline_is_one_poisson_regression_for_each_friend():
    batch = egos_of(np.array([[0.2, 0.0, 0.05]]))
    ego, *friends = np.float64(batch.activity.counts)
    found, design = fit_baseline(batch, SERIAL), published_problem(ego, friends).design
    for friend, weight, t_value in zip(friends, *found, strict=True):
        coefficients, errors, _ = poisson_regression(ego[7:], np.c_[design, lagged(friend, BASELINE_DECAY)])
        assert t_value == pytest.approx(coefficients[-1] / errors[-1], abs=0.02)
        assert weight == pytest.approx(coefficients[-1] * ego[7:].mean(), abs=0.002)


def test_dic_with_vague_priors_and_no_friends_is_akaikes_criterion():
    batch = egos_of(np.zeros((20, 2)))
    found = compare_models(batch, published_model(2), 0, SERIAL).dic[:, 0]
    problems = (published_problem(ego, []) for ego in np.float64(batch.activity.counts[:20]))
    akaike = [poisson_regression(problem.counts, problem.design)[2] + 2 * 8 for problem in problems]
    assert found == pytest.approx(akaike, abs=5)
    assert found.mean() == pytest.approx(np.mean(akaike), abs=1)


@pytest.mark.parametrize(
    "model",
    [published_model(2), Model(STARTING_PRIORS, Transform(64.0, False, unit=1.8), 2)],
    ids=["paper", "robust"],
)
@pytest.mark.parametrize(
    ("best", "effects"),
    list(zip(MODELS, ([0] * 8, [0.1] * 8, [0.25] * 2 + [0] * 6, [0.4] + [0.12] * 3 + [0] * 4), strict=True)),
)
def test_dic_prefers_the_model_that_made_the_data(model, best, effects):
    comparison = compare_models(egos_of(np.tile(effects, (10, 1))), model, 0, SERIAL)
    dic, true = comparison.dic.mean(axis=0), MODELS.index(best)
    assert np.all(dic[true] < dic[:true])
    assert dic[true] < dic.min() + 2


def test_the_smoothing_parameter_is_recovered():
    smoothing = compare_models(egos_of(np.full((30, 2), 0.35)), published_model(2), 0, SERIAL).smoothing
    slow = smoothing < 0.8  # egos are drawn with ρ = 0.25 or 2.2
    assert np.median(smoothing[slow]) == pytest.approx(0.25, rel=0.3)
    assert np.median(smoothing[~slow]) == pytest.approx(2.2, rel=0.3)


def test_the_profile_regression_recovers_coefficients_and_drops_repeats():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=4000)
    design = np.column_stack((np.ones(4000), trait, 2 * trait + 1, np.zeros(4000)))
    confidence = 1 / (1 + np.exp(1 - 0.5 * trait - rng.normal(size=4000)))
    found = regress_confidence(confidence, design, np.arange(4000) // 10)
    assert found.terms.tolist() == [0, 1]
    assert found.coefficients == pytest.approx([-1, 0.5], abs=0.05)
    assert found.standard_errors == pytest.approx(4000**-0.5, rel=0.15)
    assert found.r_squared == pytest.approx(0.2, abs=0.03)


def test_the_profile_finds_that_influencers_have_been_around_longer(result):
    t_values = dict(result.tables["profile"].select("term", "tValue").rows())
    assert t_values["friend's tenureDays"] > 3
    assert abs(t_values["friend's age"]) < 3
    assert "same region" in t_values


def test_traits_of_any_type_and_with_gaps_give_a_finite_profile(site, result):
    traits = site.traits.head(200).with_columns(
        joined=pl.col("tenureDays").cast(pl.Date),
        paying=pl.col("age") > 40,
        name=pl.format("n{}", "user"),
        score=pl.when(pl.col("age") > 30).then(pl.col("age") % 7).otherwise(float("inf")),
        empty=pl.lit(None, pl.Float64),
    )
    table = profile(result, traits)
    assert {"same paying", "friend's score"} <= set(table["term"])
    assert np.isfinite(table.drop("term").to_numpy()).all()


def test_the_model_targets_better_than_friend_count_on_unseen_days(result):
    table = result.tables["targeting"]
    reached = dict(
        table.filter(pl.col("topShare").is_between(0.09, 0.11)).select("ranking", "impactShare").rows()
    )
    assert reached["model"] > 2 * reached["friend count"]
    assert reached["model"] > reached["profileViews"]
    assert table["impactShare"].is_between(0, 1 + 1e-9).all()


def test_targeting_on_a_sample_ranks_only_those_who_can_score(result):
    table = targeting(result, max_links=100).filter(pl.col("ranking") == "friend count")
    assert (table["top"] / table["topShare"]).max() < 150
    assert table["impactShare"].max() > 0.1


def test_selected_friends_win_the_sites_dic(result):
    assert result.tables["models"].sort("dic")["model"][0] in MODELS[2:]
    assert result.tables["egos"]["user"].dtype == result.users["user"].dtype


def test_value_counts_own_log_ins_and_impact_on_those_who_stay(result):
    leaving = result.influences.sort("weight").select("source", "target").row(-1)
    daily = dict(result.users.select("user", "dailyLogins").rows())
    caused = sum(
        daily[source] * weight
        for source, target, weight in result.influences.select("source", "target", "weight").rows()
        if source in leaving and target not in leaving
    )
    lost = sum(daily[user] for user in leaving) + caused
    found = retention_value(result, [*leaving, leaving[0]], revenue_per_login=0.5).row(0, named=True)
    assert (found["users"], found["lostLogins"], found["lostRevenue"]) == pytest.approx((2, lost, lost / 2))


def test_a_window_too_short_gives_empty_tables(site):
    short = swaygraph.fit(site.edges, logins=site.logins, window_days=5)
    assert all(table.is_empty() for table in analyze(short, site.traits).values())


def test_the_commands_work_on_a_saved_result(site, result, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, [*arguments, "--from", "out"])

    result.save("out")
    site.traits.write_csv("users.csv")
    user = str(result.influences["source"][0])
    assert json.loads(run("value", user, "--json").stdout) == retention_value(result, [user]).to_dicts()
    assert "'nobody' is not in the network" in run("value", "nobody").stderr
    shown = run("analyze", "--users", "users.csv", "--max-links", "300", "--out", "tables")
    assert all(text in shown.stdout for text in ("self effects only", "same region", "friend count"))
    assert (tmp_path / "tables" / "egos.csv").exists()
    assert "--users" in run("analyze", "profile").stderr
