import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from neo4j.exceptions import TransientError

from swaygraph.connector.graph import Graph
from swaygraph.connector.lease import LeaseLost
from swaygraph.connector.loading import Loaded, load_graph
from swaygraph.connector.options import GraphOptions
from swaygraph.connector.publisher import Written
from swaygraph.connector.removal import uninstall
from swaygraph.connector.scans import Scan
from swaygraph.core.errors import InputError, UnavailableError
from tests.neo4j.owner import NO_USERS, RUN, influences, users

TALLY = """
MATCH (a)-[e:INFLUENCES]->(b) RETURN count(e), count(DISTINCT [a.id, b.id]), collect(DISTINCT e.weight)
"""


def everyone_to_everyone(size, weight):
    return influences(
        *((str(source), str(target), weight) for source in range(size) for target in range(size))
    )


def wait_for_the_lease(publisher):
    deadline = time.monotonic() + 60
    while not publisher.acquire():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture
def interrupted_writer(owner):
    """Starts a process that gets a signal while it publishes 3,600 edges of weight 0.1."""
    owner.add_users(*range(60))
    everyone_to_everyone(60, 0.1).write_parquet("edges.parquet")

    def start(signal_name):
        command = [
            sys.executable,
            Path(__file__).with_name("interrupted_writer.py"),
            signal_name,
            "edges.parquet",
        ]
        process = owner.enter_context(
            subprocess.Popen(command, env=os.environ | owner.variables, stdout=subprocess.PIPE)
        )
        owner.callback(process.kill)
        return process

    return start


def test_a_second_writer_waits_while_the_first_lives_and_not_after(owner):
    owner.add_users("a", "b")
    second = owner.publisher()
    with owner.publisher(lease_seconds=2) as first:
        assert first.acquire()
        time.sleep(3)
        assert not second.acquire()
        with pytest.raises(LeaseLost, match=f"process {os.getpid()}"):
            second.publish(influences(("a", "b", 0.1)), NO_USERS, RUN)

    assert owner.edges() == []
    assert second.acquire()


def test_of_writers_that_start_at_once_one_gets_the_lease(owner):
    owner.drop_schema()
    rivals = [owner.publisher() for _ in range(4)]

    with ThreadPoolExecutor(len(rivals)) as threads:
        assert sum(threads.map(lambda publisher: publisher.acquire(), rivals)) == 1
    assert owner.run("MATCH (n:Swaygraph) RETURN count(n)") == [(1,)]


def test_a_crash_halfway_leaves_whole_users_and_the_next_writer_finishes(owner, interrupted_writer):
    assert interrupted_writer("SIGKILL").wait() == -signal.SIGKILL
    successor = owner.publisher()
    wait_for_the_lease(successor)
    in_degrees = [count for (count,) in owner.run("MATCH (u:User) RETURN COUNT { (u)<-[:INFLUENCES]-() }")]

    written = successor.publish(everyone_to_everyone(60, 0.1), NO_USERS, RUN)

    assert set(in_degrees) == {0, 60}
    assert written == Written(created=3600 - sum(in_degrees))
    assert owner.run(TALLY) == [(3600, 3600, [0.1])]


def test_a_frozen_writer_that_wakes_changes_nothing(owner, interrupted_writer):
    frozen = interrupted_writer("SIGSTOP")
    os.waitpid(frozen.pid, os.WUNTRACED)
    successor = owner.publisher()
    wait_for_the_lease(successor)
    successor.publish(everyone_to_everyone(3, 0.2), NO_USERS, RUN)

    frozen.send_signal(signal.SIGCONT)

    assert frozen.communicate()[0] == b"fenced\n"
    assert owner.run(TALLY) == [(9, 9, [0.2])]
    assert successor.acquire()


def test_the_owner_may_keep_writing_to_the_same_hubs(owner):
    owner.add_users(*range(100))
    publisher, done = owner.publisher(), threading.Event()

    def touch(transaction, hubs):
        for hub in hubs:
            transaction.run(
                "MATCH (a:User {id: $hub}) SET a.seen = rand() CREATE (a)-[:LIKES]->(a)", hub=hub
            ).consume()

    def compete():
        commits = 0
        with owner.driver.session(database="neo4j") as session:
            while not done.wait(0.01):
                session.execute_write(touch, [99, 50, 0])
                commits += 1
        return commits

    publisher.acquire()
    with ThreadPoolExecutor() as threads:
        competitor = threads.submit(compete)
        try:
            for size, weight in ((100, 0.1), (60, 0.2), (100, 0.3)):
                publisher.publish(
                    everyone_to_everyone(size, weight), users(**{"0": weight, "99": weight}), RUN
                )
        finally:
            done.set()

    assert owner.run(TALLY) == [(10_000, 10_000, [0.3])]
    assert owner.run("MATCH ()-[like:LIKES]->() RETURN count(like)") == [(3 * competitor.result(),)]
    assert competitor.result() > 0


def test_batches_shrink_to_a_small_memory_limit_for_deletes_too(strict_owner):
    owner, graph = strict_owner, strict_owner.graph()
    star = influences(*((str(leaf), "0", 0.1) for leaf in range(1, 4_001)))
    with pytest.raises(TransientError, match=r"db\.memory\.transaction\.max"):
        owner.run("CREATE (hub) WITH hub UNWIND range(1, 3500) AS n CREATE (hub)-[:X {a: n, b: n, c: n}]->()")

    assert load_graph(graph, star.select("source", "target")) == Loaded(4_001, 4_000)
    everybody = star.select(user="source", influenceDegree=2.0)
    assert owner.publish(star, everybody) == Written(created=4_000, users=4_000)
    assert owner.publish(star.with_columns(weight=0.2)[:3_500]) == Written(0, 3_500, 500, 4_000)
    assert uninstall(graph.database, "User").edges == 3_500
    assert len(graph.friendships()) == 4_000


def test_a_scan_that_cannot_be_collected_in_memory_goes_row_by_row(strict_owner):
    items, padding = "UNWIND range(1, 3000) AS n WITH $padding + n AS item", "x" * 2000
    with pytest.raises(TransientError, match=r"db\.memory\.transaction\.max"):
        strict_owner.run(f"{items} RETURN collect(item)", padding=padding)

    scan = Scan(items, "RETURN [item IN page | toInteger(substring(item, 2000))] AS n", pl.DataFrame)

    assert scan.read(strict_owner.graph().database, padding=padding)["n"].to_list() == [*range(1, 3001)]


def test_after_an_outage_the_same_publisher_carries_on(strict_server, strict_owner):
    strict_owner.add_users("a", "b")
    publisher = strict_owner.publisher(lease_seconds=1)
    publisher.publish(influences(("a", "b", 0.1)), NO_USERS, RUN)

    strict_server.kill()
    try:
        with pytest.raises(UnavailableError, match="cannot be reached"):
            publisher.publish(influences(("a", "b", 0.2)), NO_USERS, RUN)
    finally:
        strict_server.start()

    assert publisher.publish(influences(("a", "b", 0.2)), NO_USERS, RUN) == Written(updated=1)


def test_tls_needs_a_trusted_certificate(strict_server, strict_owner):
    def connect(scheme, **settings):
        uri = strict_server.variables["NEO4J_URI"].replace("bolt", scheme)
        return strict_owner.graph(neo4j_uri=uri, **settings).fingerprint()

    assert connect("bolt+s") == connect("neo4j+s") == connect("bolt+ssc", neo4j_ca_file=None) == (0, 0)
    for scheme in ("bolt+s", "neo4j+s"):
        with pytest.raises(UnavailableError, match=r"certificate is not trusted.*NEO4J_CA_FILE"):
            connect(scheme, neo4j_ca_file=None)
    with pytest.raises(UnavailableError, match=r"\+s"):
        connect("bolt", neo4j_ca_file=None)
    with pytest.raises(InputError, match="NEO4J_CA_FILE"):
        connect("bolt+s", neo4j_ca_file="missing.pem")


def test_each_wrong_connection_has_its_own_message_and_none_shows_the_password(owner):
    def finding(**settings):
        (check,) = owner.graph(**settings).checks()
        assert not check.ok
        assert "s3cret" not in check.detail
        return check.detail

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"bolt://127.0.0.1:{silent.getsockname()[1]}"
        assert "cannot be reached" in finding(neo4j_uri=address, neo4j_password="s3cret")
    assert "Check NEO4J_USERNAME and NEO4J_PASSWORD" in finding(neo4j_password="s3cret")
    assert "Check NEO4J_USERNAME and NEO4J_PASSWORD" in finding(neo4j_password=None)
    assert "has no database 'absent'" in finding(neo4j_database="absent")


@pytest.mark.parametrize("uri", [None, "127.0.0.1:1", "bolt://neo4j:s3cret@127.0.0.1:1"])
def test_an_address_that_cannot_work_is_refused_before_connecting(uri):
    with pytest.raises(InputError, match="NEO4J_URI") as refusal:
        Graph(GraphOptions(neo4j_uri=uri))

    assert "s3cret" not in str(refusal.value)
