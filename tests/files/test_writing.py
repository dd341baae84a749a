import csv
from pathlib import Path

import polars as pl
import pytest

from swaygraph.core.errors import SwaygraphError
from swaygraph.files.writing import replacing, write_table

FORMULAS = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1"]
HARMLESS = ["007", "-7", "a=b", 'say "hi", Zoë']


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_parquet_is_exact_and_csv_holds_no_formula(kind):
    frame = pl.DataFrame({"user": pl.Series(FORMULAS + HARMLESS, dtype=kind), "=name": -0.5})
    write_table(frame, Path("out/users.v2"))
    assert pl.read_parquet("out/users.v2.parquet").equals(frame)
    with Path("out/users.v2.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["user", "'=name"]
    assert rows == [[user, "-0.5"] for user in ["'" + formula for formula in FORMULAS] + HARMLESS]


def test_a_failed_write_leaves_the_old_file():
    path = Path("users.csv")
    path.write_text("old")
    with pytest.raises(SwaygraphError, match="No space left"), replacing(path) as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"users.csv": "old"}
