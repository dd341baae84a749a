"""Where a setting comes from."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from swaygraph.cli.main import main


@pytest.mark.parametrize(
    ("flags", "environment", "seed"),
    [([], {}, 1), ([], {"SWAYGRAPH_SEED": "2"}, 2), (["--seed", "3"], {"SWAYGRAPH_SEED": "2"}, 3)],
)
def test_flags_beat_the_environment_which_beats_the_file(flags, environment, seed):
    Path("swaygraph.toml").write_text('seed = 1\nlabel = "Member"\ndirected = true\nuntil = 2024-01-01')
    Path("edges.csv").write_text("source,target\na,b\n")
    Path("traces.csv").write_text("cascade,user,step\nc,a,0\nc,b,1\n")
    arguments = [
        "fit",
        "--edges",
        "edges.csv",
        "--traces",
        "traces.csv",
        "--out",
        "out",
        "--no-report",
        *flags,
    ]
    assert CliRunner().invoke(main, arguments, env=environment, catch_exceptions=False).exit_code == 0
    run = json.loads(Path("out/run.json").read_text())
    assert (run["seed"], run["direction"]) == (seed, "directed")


@pytest.mark.parametrize(
    ("text", "message"), [("lable = 'x'", "Did you mean label?"), ("label = x", "line 1")]
)
def test_a_faulty_settings_file_is_named(text, message):
    Path("swaygraph.toml").write_text(text)
    outcome = CliRunner().invoke(main, ["query"])
    assert outcome.exit_code == 1
    assert "swaygraph.toml" in outcome.output
    assert message in outcome.output


def test_help_imports_no_heavy_library():
    script = "import sys, swaygraph.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "numba", "polars", "neo4j", "kafka", "deltalake"} & set(loaded.split())
