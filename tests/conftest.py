"""Real servers for the tests: containers if a Docker engine answers, and the Maven launcher otherwise."""

import os
import secrets
from pathlib import Path

import docker
import pytest

from swaygraph.servers.kafka import Kafka
from swaygraph.servers.neo4j import Neo4j

# A folder where `swaygraph servers up` is running, to save start-up time. The tests wipe its graph.
RUNNING_SERVERS = os.environ.get("SWAYGRAPH_TEST_SERVERS")


def pytest_configure():
    """No test may reach a database, broker or store that the user's environment names."""
    for name in list(os.environ):
        if name.startswith(("NEO4J_", "KAFKA_", "SWAYGRAPH_")) and not name.startswith("SWAYGRAPH_TEST_"):
            del os.environ[name]
    os.environ["JDK_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=1"  # these servers end before optimising pays


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With several processes, a folder stays in one, so that its servers start once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(autouse=True)
def away_from_the_users_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def docker_answers():
    try:
        return not RUNNING_SERVERS and docker.from_env(timeout=5).ping()
    except docker.errors.DockerException:
        return False


def launched(server_class, name, tmp_path_factory):
    server = server_class(Path(RUNNING_SERVERS, name) if RUNNING_SERVERS else tmp_path_factory.mktemp(name))
    server.start()
    yield server.variables
    if not RUNNING_SERVERS:
        server.kill()


def on_loopback(container):
    container.ports = dict.fromkeys(container.ports, ("127.0.0.1", None))
    return container


@pytest.fixture(scope="session")
def kafka_variables(docker_answers, tmp_path_factory):
    if not docker_answers:
        yield from launched(Kafka, "kafka", tmp_path_factory)
        return
    from testcontainers.kafka import KafkaContainer

    container = KafkaContainer().with_kraft().with_env("KAFKA_AUTO_CREATE_TOPICS_ENABLE", "false")
    with on_loopback(container.with_env("KAFKA_CONFLUENT_SUPPORT_METRICS_ENABLE", "false")):
        yield {"KAFKA_BOOTSTRAP_SERVERS": container.get_bootstrap_server()}


@pytest.fixture(scope="session")
def neo4j_variables(docker_answers, tmp_path_factory):
    if not docker_answers:
        yield from launched(Neo4j, "neo4j", tmp_path_factory)
        return
    from testcontainers.neo4j import Neo4jContainer

    container = Neo4jContainer("neo4j:5.26-community", password=secrets.token_hex(12))
    with on_loopback(container.with_env("NEO4J_dbms_usage__report_enabled", "false")):
        yield {
            "NEO4J_URI": container.get_connection_url(),
            "NEO4J_USERNAME": container.username,
            "NEO4J_PASSWORD": container.password,
            "NEO4J_DATABASE": "neo4j",
        }


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, a test that lacks its server or program fails."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped, which CI does not allow: {report.longrepr}"
    return report
