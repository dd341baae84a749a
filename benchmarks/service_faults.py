"""Two million events through 56 faults: python -m benchmarks.service_faults FOLDER

FOLDER must be an empty file system of at most 4 GB, such as a tmpfs. It holds the store, and is filled up.
"""

import random
import shutil
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

import swaygraph
from benchmarks.deployments import deployed
from benchmarks.measure import print_table
from swaygraph.streaming.options import SendOptions
from swaygraph.streaming.send import send
from tests.deployment import EDGE_KEY, EDGE_VALUES
from tests.streaming.rig import wait_until

EVENTS, USERS, PATIENCE_SECONDS = 2_000_000, 6_000, 6
COMMANDS = {
    "ingest": ("ingest", "--kafka-session-seconds", PATIENCE_SECONDS),
    "estimate": ("estimate", "--lease-seconds", PATIENCE_SECONDS, "--graph-seconds", 5),
}


class Faults:
    """Each fault strikes while a share of the events is on its way in."""

    def __init__(self, deployment, disk):
        self.deployment, self.disk, self.random = deployment, disk, random.Random(0)
        self.running = {
            kind: [deployment.spawn(*command) for _ in range(2)] for kind, command in COMMANDS.items()
        }
        self.thaws = []

    def kill_a_consumer(self):
        self._replace("ingest", signal.SIGKILL)

    def rebalance(self):
        self._replace("ingest", signal.SIGTERM)

    def freeze_a_consumer(self):
        self._freeze(self.random.choice(self.running["ingest"]))

    def freeze_the_estimator(self):
        self._freeze(self._leader())

    def kill_the_estimator(self):
        self._replace("estimate", signal.SIGKILL, self._leader())

    def kill_while_publishing(self):
        """Waits for the number of edges to move, which it does with the first batch of a publication."""
        edges, deadline = self.deployment.count_edges(), time.monotonic() + 15
        while self.deployment.count_edges() == edges and time.monotonic() < deadline:
            time.sleep(0.01)
        self.kill_the_estimator()

    def restart_kafka(self):
        self.deployment.servers.kafka.kill()
        self.deployment.servers.kafka.start()

    def restart_neo4j(self):
        self.deployment.servers.neo4j.kill()
        self.deployment.servers.neo4j.start()

    def fill_the_disk(self):
        ballast = self.disk / "ballast"
        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            while file.write(bytes(2**20)):
                pass
        assert shutil.disk_usage(self.disk).free < 2**20
        time.sleep(3)
        ballast.unlink()

    def _leader(self):
        """The estimator that logged a pass last."""
        passed = [each for each in self.running["estimate"] if '"event": "pass"' in each.log.read_text()]
        return max(passed or self.running["estimate"], key=lambda each: each.log.stat().st_mtime)

    def _replace(self, kind, how, victim=None):
        victim = victim or self.random.choice(self.running[kind])
        assert victim.poll() is None, victim.log.read_text()
        victim.send_signal(how)
        self.running[kind].remove(victim)
        self.running[kind].append(self.deployment.spawn(*COMMANDS[kind]))

    def _freeze(self, victim):
        victim.send_signal(signal.SIGSTOP)
        self.thaws.append(threading.Timer(1.5 * PATIENCE_SECONDS, victim.send_signal, [signal.SIGCONT]))
        self.thaws[-1].start()


PLAN = {
    Faults.kill_a_consumer: 14,
    Faults.rebalance: 8,
    Faults.freeze_a_consumer: 8,
    Faults.kill_the_estimator: 5,
    Faults.kill_while_publishing: 5,
    Faults.freeze_the_estimator: 4,
    Faults.fill_the_disk: 6,
    Faults.restart_kafka: 3,
    Faults.restart_neo4j: 3,
}


def site_with_single_logins():
    site = swaygraph.simulate(USERS, seed=7)
    logins = site.logins.select(pl.col("user", "time").repeat_by("count").explode()).with_columns(
        count=pl.lit(1, pl.Int64)
    )
    assert len(logins) + len(site.traces) >= EVENTS, len(logins)
    return site.edges, {"logins": logins.tail(EVENTS - len(site.traces)), "traces": site.traces}


def main(disk):
    assert shutil.disk_usage(disk).total <= 2**32, f"{disk} is on a large disk, which this would fill"
    edges, events = site_with_single_logins()
    plan = list(Counter(PLAN).elements())
    random.Random(1).shuffle(plan)
    # One more day's first event brings the full pass whose outcome is compared.
    closing = {
        stream: rows.tail(1).with_columns(pl.col("time") + timedelta(days=1))
        for stream, rows in events.items()
    }
    clean = swaygraph.fit(
        edges, **{stream: pl.concat([events[stream], closing[stream]]) for stream in events}
    )
    with deployed() as deployment:
        deployment.variables["SWAYGRAPH_STORE"] = str(disk / "store")
        kafka = deployment.options(SendOptions)
        deployment.load_graph(edges)
        started, faults = time.monotonic(), Faults(deployment, disk)
        for number, fault in enumerate(plan):
            shares = {
                stream: rows[len(rows) * number // len(plan) : len(rows) * (number + 1) // len(plan)]
                for stream, rows in events.items()
            }
            send(kafka, **shares)
            time.sleep(faults.random.random())
            fault(faults)
            time.sleep(2)
        wait_until(lambda: all(deployment.status()[stream]["lag"] == 0 for stream in events), seconds=300)
        send(kafka, **closing)
        wanted = clean.influences.select(*EDGE_KEY, *EDGE_VALUES).sort(EDGE_KEY)
        wait_until(
            lambda: time.sleep(2) or deployment.edges()["weight"].equals(wanted["weight"]), seconds=180
        )
        assert_frame_equal(deployment.edges().drop("updatedAt"), wanted, check_dtypes=False, check_exact=True)
        status = deployment.status()
        assert all(each.poll() is None for processes in faults.running.values() for each in processes)
        for process in deployment.processes:
            process.kill()
        deployment.estimate("--full", "--lease-seconds", PATIENCE_SECONDS)
        deployment.assert_holds(clean)
    print_table(
        [{"fault": fault.__name__.replace("_", " "), "times": times} for fault, times in PLAN.items()]
    )
    counts = ("accepted", "late", "rejected")
    print_table(
        [
            {"topic": stream, "sent": len(events[stream]) + 1}
            | {name: status[stream][name] for name in counts}
            for stream in events
        ]
    )
    print(f"All {len(wanted):,} edges equal a clean run's, after {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
