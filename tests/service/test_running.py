"""The service as a process that is left running."""

import json
import re
import signal
import threading
import time
import urllib.error
import urllib.request
from datetime import timedelta

import polars as pl

from swaygraph.servers.neo4j import Neo4j
from swaygraph.service import Service
from swaygraph.service_options import ServiceOptions
from swaygraph.streaming.monitor import Health
from tests.deployment import Deployment
from tests.streaming.rig import wait_until

QUICK = ("--poll-seconds", 0.1, "--graph-seconds", 0.5, "--degree-seconds", 0.5, "--lease-seconds", 4)


def get(process, path):
    port = wait_until(lambda: re.search(r'"port": (\d+)', process.log.read_text()))[1]
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}") as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def passes(process):
    lines = [json.loads(line) for line in process.log.read_text().splitlines() if line.endswith("}")]
    return [line for line in lines if line["event"] == "pass"]


def settle_on(deployment, expected):
    degrees = "MATCH (user:User) RETURN count(user.influenceDegree) AS users"
    wait_until(lambda: deployment.cypher(degrees) == [{"users": len(expected.users)}])
    wait_until(lambda: deployment.count_edges() == len(expected.influences))
    deployment.assert_holds(expected)


def test_a_stop_in_the_middle_of_a_publication_keeps_the_refit(deployment, site, expected):
    def stop_once_writing(task, *_):
        if task.startswith("Writing"):
            stop.set()

    deployment.load_graph(site.edges)
    deployment.feed(traces=site.traces)
    deployment.estimate()
    users = expected.influences.filter(basis="cascades").select("source", "target").row(0)
    times = [site.traces["time"].max() - timedelta(hours=hours) for hours in (30, 27)]
    deployment.feed(traces=pl.DataFrame({"cascade": "live", "user": users, "time": times}))
    stop = threading.Event()
    Service(deployment.options(ServiceOptions), stop, Health()).run(stop_once_writing)
    assert deployment.estimate()["refitted"] == {}


def test_run_follows_the_stream_refills_a_wiped_graph_and_stops_cleanly(deployment, site, expected):
    deployment.load_graph(site.edges)
    deployment.send(logins=site.logins, traces=site.traces)
    service = deployment.spawn("run", *QUICK)
    settle_on(deployment, expected)
    wait_until(lambda: get(service, "/health")[0] == 200)
    assert "swaygraph_links_refitted_total" in get(service, "/metrics")[1]

    deployment.wipe()
    wait_until(lambda: "Neo4j has no" in get(service, "/health")[1])
    deployment.load_graph(site.edges)
    wait_until(lambda: deployment.count_edges() >= len(expected.influences) * 0.9)

    source, target = expected.influences.filter(basis="cascades").select("source", "target").row(0)
    edge = pl.col("source").eq(source) & pl.col("target").eq(target) & pl.col("basis").eq("cascades")
    times = [site.traces["time"].max() - timedelta(hours=hours) for hours in (30, 27)]
    deployment.send(traces=pl.DataFrame({"cascade": "live", "user": [source, target], "time": times}))
    tries = expected.influences.filter(edge)["evidence"].item()
    wait_until(lambda: deployment.edges().filter(edge)["evidence"].to_list() == [tries + 1])

    service.send_signal(signal.SIGTERM)
    assert service.wait(30) == 0
    assert deployment.variables["NEO4J_PASSWORD"] not in service.log.read_text()
    assert deployment.estimate()["refitted"] == {}


def test_a_second_estimator_waits_then_takes_over_and_mends_a_half_written_graph(fed, expected):
    first = fed.spawn("estimate", *QUICK)
    settle_on(fed, expected)
    second = fed.spawn("estimate", *QUICK)
    wait_until(lambda: "waiting for the lease" in second.log.read_text())
    assert passes(second) == []

    first.kill()
    fed.cypher("MATCH ()-[edge:INFLUENCES]->() WITH edge LIMIT 40 DELETE edge")
    taken_over = wait_until(lambda: passes(second))[0]
    assert (taken_over["full"], taken_over["created"]) == ([], 40)
    settle_on(fed, expected)


def test_a_long_outage_of_neo4j_loses_nothing(kafka_variables, tmp_path, site, expected):
    server = Neo4j(tmp_path / "neo4j")
    server.start()
    try:
        with Deployment(kafka_variables | server.variables, tmp_path) as deployment:
            deployment.load_graph(site.edges)
            deployment.send(logins=site.logins)
            service = deployment.spawn("run", *QUICK)
            wait_until(deployment.count_edges)
            server.kill()
            deployment.send(traces=site.traces)
            wait_until(lambda: get(service, "/health")[0] == 503)
            time.sleep(25)  # with the restart, longer than the driver's own patience
            server.start()
            deployment.driver.verify_connectivity()
            settle_on(deployment, expected)
            assert deployment.status()["traces"]["accepted"] == len(site.traces)
            wait_until(lambda: get(service, "/health")[0] == 200)
    finally:
        server.kill()
