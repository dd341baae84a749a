"""The manual's shell and Cypher examples run, on the servers that `swaygraph servers up` starts."""

import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner

import swaygraph
from swaygraph.cli.main import main
from swaygraph.servers.process import free_ports
from tests.deployment import Deployment
from tests.manual import ROOT, blocks, pages_with
from tests.streaming.rig import wait_until

# They install or name the reader's own things. The fixtures do `servers up`, `servers down` and `simulate`.
NOT_RUN = ("pip ", "make ", "docker ", "echo ", "export ", "swaygraph servers", "swaygraph simulate")


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    if not (shutil.which("java") and shutil.which("mvn")):
        pytest.skip("Local servers need Java and Maven.")
    folder = ("--dir", str(tmp_path_factory.mktemp("servers")))
    try:
        printed = CliRunner().invoke(main, ["servers", "up", *folder], catch_exceptions=False).stdout
        yield dict(line.split("=", 1) for line in printed.splitlines())
    finally:
        assert CliRunner().invoke(main, ["servers", "down", *folder]).exit_code == 0


@pytest.fixture(scope="module")
def reader(variables, tmp_path_factory):
    """Somebody who has the quick start's files, and a service that has estimated them."""
    with Deployment(variables, tmp_path_factory.mktemp("reader")) as deployment, chdir(deployment.folder):
        site = swaygraph.simulate(300)
        site.write("site")
        swaygraph.fit(site.edges, site.logins, site.traces).save("answers")
        mail = site.edges.join(site.logins.unique("user"), left_on="source", right_on="user")
        mail.select(Sender="source", Recipient="target", EventDate="time").write_csv("mail.csv")
        deployment.load_graph(site.edges)
        deployment.feed(logins=site.logins, traces=site.traces)
        deployment.estimate()
        yield deployment


def commands_on(page):
    script = "".join(blocks(page, "sh")).replace("\\\n", " ").replace(" && ", "\n")
    for example, port in free_ports(re.findall(r"127\.0\.0\.1:[1-9]\d*", script)).items():
        script = script.replace(example, f"127.0.0.1:{port}")
    return [shlex.split(line, comments=True) for line in script.splitlines() if not line.startswith(NOT_RUN)]


def follow(page, deployment):
    """Run the page's commands, and return the rows that its Cypher gives."""
    background = []
    try:
        for program, *arguments in commands_on(page):
            if program == "dask":
                background.append(subprocess.Popen([sys.executable, "-m", program, *arguments[:-1]]))
            elif arguments[0] in ("run", "ingest"):  # they take over the signals of their process
                process = deployment.spawn(*arguments)
                if "--until-idle" not in arguments:
                    wait_until(lambda log=process.log: '"pass"' in log.read_text())
                    process.send_signal(signal.SIGTERM)
                assert process.wait(90) == 0, process.log.read_text()
            else:
                assert program == "swaygraph"
                deployment.command(*arguments)
    finally:
        for process in reversed(background):
            process.terminate()
            process.wait()
    return [deployment.cypher(block) for block in blocks(page, "cypher") if not block.startswith(":")]


@pages_with("sh", leaving_out={"graph.md"})
def test_examples_run(page, reader):
    with chdir(reader.folder):
        assert all(follow(page, reader))


def test_the_walk_through_on_a_graph_with_other_names(variables, tmp_path):
    page, site = ROOT / "docs" / "graph.md", swaygraph.simulate(100, ids="integer", seed=3)
    Path("swaygraph.toml").write_text(blocks(page, "toml")[0])
    site.logins.write_csv("logins.csv")
    with Deployment(variables, tmp_path) as deployment:
        deployment.load_graph(site.edges.vstack(site.edges.select(source="target", target="source")))
        assert all(follow(page, deployment))
