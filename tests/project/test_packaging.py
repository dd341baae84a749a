"""The built wheel, used from outside the checkout, and the compose file."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = ("core", "streaming", "connector", "cypher")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source, folder = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    shutil.copytree(ROOT, source, symlinks=True, ignore=litter, dirs_exist_ok=True)
    subprocess.run([sys.executable, "-m", "build", "--wheel"], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in paths if "__pycache__" not in path.parts}


def demo(installed, *arguments, **environment):
    variables = os.environ | {"PYTHONPATH": str(installed)} | environment
    command = [sys.executable, "-m", "swaygraph", "demo", "--users", "500", *arguments]
    outcome = subprocess.run(command, env=variables, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert outcome.returncode == 0, outcome.stderr
    scores = re.findall(r"(cascades|logins) +\d+ +\d+ +([\d.]+) +([\d.]+)", outcome.stdout)
    assert [(basis, float(precision) > 0.8) for basis, precision, _ in scores] == [
        ("cascades", True),
        ("logins", True),
    ]
    return outcome


def test_the_wheel_holds_all_of_swaygraph_and_nothing_else(installed):
    assert [path.name for path in installed.iterdir() if path.suffix != ".dist-info"] == ["swaygraph"]
    linked = {folder / path for folder in map(Path, FOLDERS) for path in files_in(ROOT / folder)}
    assert files_in(installed / "swaygraph") == files_in(ROOT / "swaygraph") | linked


def test_the_demo_runs_from_the_wheel_and_cleans_up(installed, tmp_path):
    if not (shutil.which("java") and shutil.which("mvn")):
        pytest.skip("The demo's servers need Java and Maven.")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    assert ":INFLUENCES" in demo(installed, TMPDIR=str(scratch)).stdout
    assert Path("swaygraph-demo/report.html").exists()
    assert not list(scratch.glob("swaygraph-*"))
    assert not any(
        str(scratch) in " ".join(process.info["cmdline"] or ())
        for process in psutil.process_iter(["cmdline"])
    )


def test_without_java_the_demo_says_so_and_runs_in_process(installed):
    assert "Java is not on PATH" in demo(installed, PATH="", JAVA_HOME="").stderr


def test_core_refuses_another_name():
    outcome = subprocess.run(
        [sys.executable, "-B", "-c", "import core"], cwd=ROOT, capture_output=True, text=True
    )
    assert "Import this package as swaygraph.core" in outcome.stderr


def test_the_compose_file_is_valid_on_loopback_and_has_no_password_of_its_own():
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(compose[0]) or subprocess.run([*compose, "version"], capture_output=True).returncode:
        pytest.skip("Docker Compose is not installed.")
    command = [*compose, "--env-file", os.devnull, "config", "--format", "json"]
    assert "Set NEO4J_PASSWORD" in subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stderr
    resolved = subprocess.check_output(
        command, cwd=ROOT, env=os.environ | {"NEO4J_PASSWORD": "chosen by the user"}
    )
    services = json.loads(resolved)["services"]
    assert all("healthcheck" in services[name] for name in ("kafka", "neo4j", "ingest", "estimate"))
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }
