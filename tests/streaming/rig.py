"""Topics and a store of a test's own, on a real broker."""

import json
import os
import subprocess
import sys
import threading
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import polars as pl
from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import ConfigResource, ConfigResourceType

from swaygraph.servers.local import create_topics
from swaygraph.settings import build, settings_of
from swaygraph.streaming.ingest import ingest
from swaygraph.streaming.monitor import Health
from swaygraph.streaming.options import IngestOptions
from swaygraph.streaming.status import checks, topic_status
from swaygraph.streaming.store import Store

START = datetime(2021, 3, 1, tzinfo=UTC)


def at(days):
    return START + timedelta(days)


def login(user, days, **more):
    return {"user": user, "time": at(days).isoformat(), **more}


def trace(cascade, user, days):
    return {"cascade": cascade} | login(user, days)


def failed_checks(options):
    return " ".join(check.detail for check in checks(options) if not check.ok)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.05)
    return outcome


class Rig:
    def __init__(self, bootstrap, folder, partitions=4):
        name = uuid.uuid4().hex[:8]
        self.bootstrap, self.folder, self.partitions = bootstrap, folder, partitions
        self.topics = {stream: f"{stream}-{name}" for stream in ("logins", "traces")}
        self.settings = {"kafka_bootstrap_servers": bootstrap, "store": str(folder / "store")}
        self.settings |= {f"{stream}_topic": topic for stream, topic in self.topics.items()}
        self.processes = []
        self.create_topics()

    def create_topics(self):
        create_topics(self.bootstrap, tuple(self.topics.values()), self.partitions)

    def options(self, **settings):
        return build(IngestOptions, self.settings | settings)

    def store(self, **settings):
        options = self.options(**settings)
        return Store(options.store, options.window)

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.bootstrap)

    def produce(self, stream, values, partition=None, timestamp_ms=None, **config):
        """Dictionaries go as JSON and the rest as it is, to each partition in turn unless one is named."""
        with KafkaProducer(bootstrap_servers=self.bootstrap, linger_ms=50, **config) as producer:
            answers = [
                producer.send(
                    self.topics[stream],
                    json.dumps(value).encode() if isinstance(value, dict) else value,
                    key=b"key",
                    partition=number % self.partitions if partition is None else partition,
                    timestamp_ms=timestamp_ms,
                )
                for number, value in enumerate(values)
            ]
            producer.flush()
        assert all(answer.succeeded() for answer in answers)

    def configure(self, stream, configs):
        resource = ConfigResource(ConfigResourceType.TOPIC, self.topics[stream], configs)
        with self.admin() as admin:
            admin.alter_configs([resource])
            wait_until(
                lambda: configs.keys() <= admin.describe_configs([resource])["topic"][resource.name].keys()
            )

    @contextmanager
    def transactional(self, stream, name=""):
        """A producer, and a function that sends an event to a partition in its open transaction."""
        with KafkaProducer(
            bootstrap_servers=self.bootstrap, transactional_id=self.topics[stream] + name
        ) as producer:
            producer.init_transactions()

            def send(event, partition):
                producer.send(
                    self.topics[stream], json.dumps(event).encode(), b"key", partition=partition
                ).get()

            yield producer, send

    def ingest(self, **settings):
        ingest(self.options(**settings), until_idle=True)

    def status(self, stream="logins", **settings):
        return topic_status(self.options(**settings))[stream]

    def counts(self, stream="logins"):
        counts = self.store().tables[stream].refresh().counts
        return counts.accepted, counts.late, counts.rejected

    def daily_logins(self, **settings):
        """{(user, day): log-ins}"""
        store = self.store(**settings)
        rows = store.events("logins", store.snapshot()).group_by("user", "day").agg(pl.sum("count")).collect()
        return {(user, day): count for user, day, count in rows.iter_rows()}

    @contextmanager
    def running(self, **settings):
        """A consumer on a thread. Yields its health."""
        stop, health = threading.Event(), Health()
        thread = threading.Thread(
            target=ingest, args=[self.options(**settings)], kwargs={"stop": stop, "health": health}
        )
        thread.start()
        try:
            yield health
        finally:
            stop.set()
            thread.join()

    def environment(self, **settings):
        variables = {setting.name: setting.variable for setting in settings_of(IngestOptions)}
        return {variables[name]: str(value) for name, value in (self.settings | settings).items()}

    def spawn(self, *arguments, **settings):
        """A consumer in a process."""
        command = [sys.executable, "-m", "swaygraph", "ingest", *arguments]
        environment = os.environ | self.environment(**settings)
        self.processes.append(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            process.kill()
            process.communicate()


def wait_for_log(process, text):
    """The first line of a consumer's log, from here on, that holds this text."""
    watchdog = threading.Timer(60, process.kill)
    watchdog.start()
    try:
        return next(line for line in process.stderr if text in line)
    finally:
        watchdog.cancel()
