"""What an earlier release saved opens whole."""

from pathlib import Path

import polars as pl

import swaygraph


def test_estimates_of_format_1_give_the_tables_that_were_saved_beside_them():
    folder = Path(__file__).parent / "format-1"
    result = swaygraph.Result.load(folder)
    assert result.influences.equals(pl.read_parquet(folder / "influences.parquet").drop("updatedAt"))
    assert result.users.equals(pl.read_parquet(folder / "users.parquet"))
    assert result.activity.counts.shape == (len(result.users), 40)
    assert result.login_site.summary()["verdict"] == result.run["logins"]["verdict"]
