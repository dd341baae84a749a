"""What is written never costs the user a file of their own, and leaves nothing stale."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import swaygraph
from swaygraph.cli.main import main

FIT = ("fit", "--edges", "site/edges.csv", "--traces", "site/traces.csv", "--no-report")
ANALYZE = ("analyze", "--from", "out", "--max-links", "200")


@pytest.fixture(autouse=True)
def files(site, away_from_the_users_settings):
    site.write("site")


def attempt(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_a_file_of_the_users_is_not_written_over(result):
    traits = Path("site/users.csv").read_bytes()
    assert "site/users.csv would be overwritten" in attempt(*FIT, "--out", "site").output
    with pytest.raises(swaygraph.InputError, match="would be overwritten"):
        result.save("site")
    assert Path("site/users.csv").read_bytes() == traits

    result.save("out")
    Path("out/users.csv").write_bytes(traits)
    assert attempt(*FIT, "--users", "out/users.csv", "--out", "out").exit_code == 1
    assert Path("out/users.csv").read_bytes() == traits


def test_analyses_replace_only_earlier_analyses(result):
    result.save("out")
    for _ in range(2):
        assert attempt(*ANALYZE, "--out", "site").exit_code == 0
    traits = Path("site/users.csv").rename("site/profile.csv")
    before = traits.read_bytes()
    assert "profile.csv would be overwritten" in attempt(*ANALYZE, f"--users={traits}", "--out=site").output
    assert traits.read_bytes() == before


def test_only_a_simulated_site_is_simulated_over():
    assert attempt("simulate", "--users", "20", "--out", "site").exit_code == 0
    Path("site/truth.csv").unlink()
    assert "edges.csv would be overwritten" in attempt("simulate", "--users", "20", "--out", "site").output


def test_a_second_fit_leaves_nothing_of_the_first_and_all_of_the_users(result):
    result.save("out")
    assert attempt(*ANALYZE, "--out", "out").exit_code == 0
    for name in ("report.html", "profile.csv", "notes.txt"):
        Path("out", name).touch()
    assert attempt(*FIT, "--out", "out").exit_code == 0
    assert {path.stem for path in Path("out").iterdir()} == {
        "estimates",
        "influences",
        "users",
        "run",
        "profile",
        "notes",
    }
    assert swaygraph.select_seeds("out", 2).equals(swaygraph.select_seeds(swaygraph.Result.load("out"), 2))


def test_a_repeated_flag_reads_every_file(site):
    site.traces.head(100).write_csv("early.csv")
    site.traces.slice(100).write_parquet("late.parquet")
    assert attempt(*FIT[:3], "--traces=early.csv", "--traces=late.parquet", "--out=out").exit_code == 0
    assert swaygraph.Result.load("out").run["input"]["traces"]["rows"] == len(site.traces)


def test_a_file_in_the_place_of_the_folder_is_named(result):
    with pytest.raises(swaygraph.SwaygraphError, match=r"site/edges\.csv cannot be written"):
        result.save("site/edges.csv")
