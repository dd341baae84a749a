"""One consumer's ingest against a bare poll loop and Quix Streams, and how soon a trace is in the store.

python -m benchmarks.ingest --quix-python PYTHON_OF_A_VENV_WITH_QUIXSTREAMS
"""

import argparse
import shutil
import subprocess
import tempfile
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
from kafka import KafkaConsumer

from benchmarks.measure import print_table, timed
from swaygraph.cli.output import configure_logs
from swaygraph.servers.kafka import Kafka
from swaygraph.servers.local import TOPICS, create_topics
from swaygraph.settings import build
from swaygraph.streaming.ingest import ingest
from swaygraph.streaming.options import IngestOptions
from swaygraph.streaming.send import open_producer, send
from swaygraph.streaming.store import Store

USERS, DAYS = 100_000, 91
TRACES_A_SECOND, TRACE_SECONDS = 2000, 20


def some_logins(messages):
    draws = np.random.default_rng(0)
    users, seconds = draws.integers(USERS, size=messages), draws.integers(DAYS * 86_400, size=messages)
    time = pl.lit(datetime(2025, 1, 1, tzinfo=UTC)) + pl.duration(seconds=pl.lit(seconds))
    return pl.select(user=pl.format("user-{}", pl.lit(users)), time=time)


def bare_poll_loop(bootstrap, messages, records_a_poll):
    """It decodes and stores nothing."""
    settings = {"auto_offset_reset": "earliest", "max_poll_records": records_a_poll, "metrics_enabled": False}
    with KafkaConsumer("logins", bootstrap_servers=bootstrap, **settings) as consumer:
        while messages > 0:
            messages -= sum(map(len, consumer.poll(100).values()))


def quix_cpu_seconds(python, bootstrap, messages, folder):
    script = Path(__file__).with_name("ingest_quix.py")
    command = [python, "-P", script, bootstrap, str(messages), folder / "quix"]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def compare_rates(options, messages, quix_python, folder):
    bootstrap = options.kafka.kafka_bootstrap_servers
    seconds = {"send": timed(send, options, some_logins(messages)).cpu_seconds}
    bare, ours = [], []
    for records_a_poll in (500, 500, 10_000):
        bare.append(timed(bare_poll_loop, bootstrap, messages, records_a_poll).cpu_seconds)
        shutil.rmtree(options.store.store, ignore_errors=True)
        ours.append(timed(ingest, options, until_idle=True).cpu_seconds)
        assert Store(options.store, options.window).tables["logins"].refresh().counts.accepted == messages
    seconds |= {"bare poll loop": min(bare), "ingest": min(ours)}
    if quix_python:
        seconds["Quix Streams"] = quix_cpu_seconds(quix_python, bootstrap, messages, folder)
    rows = [
        {
            "path": path,
            "messages a CPU-second": round(messages / spent),
            "ingest's ratio": spent / seconds["ingest"],
        }
        for path, spent in seconds.items()
    ]
    print_table(rows)


def produce_traces(options):
    with open_producer(options.kafka) as producer:
        started = time.time()
        for number in range(TRACES_A_SECOND * TRACE_SECONDS):
            time.sleep(max(0.0, started + number / TRACES_A_SECOND - time.time()))
            producer.send(
                "traces", b'{"cascade":%d,"user":%d,"time":%f}' % (number // 10, number, time.time())
            )


def trace_delays(options):
    """Seconds from each trace's production until a reader of the store has it."""
    store, stop, delays = Store(options.store, options.window), threading.Event(), []
    consumer = threading.Thread(target=ingest, args=[options], kwargs={"stop": stop})
    consumer.start()
    time.sleep(2)
    seen = store.snapshot()
    threading.Thread(target=produce_traces, args=[options]).start()
    while len(delays) < TRACES_A_SECOND * TRACE_SECONDS:
        time.sleep(0.05)
        before, seen = seen, store.snapshot()
        produced = store.changes(before, seen).traces["time"].dt.epoch("us") / 1e6
        delays.extend(time.time() - produced)
    stop.set()
    consumer.join()
    print_table(
        [{"median delay, s": np.median(delays), "p95": np.quantile(delays, 0.95), "longest": max(delays)}]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=300_000)
    parser.add_argument("--quix-python")
    arguments = parser.parse_args()
    configure_logs()
    with tempfile.TemporaryDirectory() as name:
        broker = Kafka((folder := Path(name)) / "kafka")
        broker.start()
        try:
            create_topics(bootstrap := broker.variables["KAFKA_BOOTSTRAP_SERVERS"], TOPICS)
            options = build(
                IngestOptions, {"kafka_bootstrap_servers": bootstrap, "store": str(folder / "store")}
            )
            compare_rates(options, arguments.messages, arguments.quix_python, folder)
            trace_delays(options)
        finally:
            broker.kill()


if __name__ == "__main__":
    main()
