"""Seconds from producing a trace to seeing its edge in Cypher, under load.

python -m benchmarks.service_freshness [SHARE OF TRACES AMONG THE EVENTS]
"""

import json
import sys
import threading
import time
from datetime import timedelta

import numpy as np
import polars as pl

import swaygraph
from benchmarks.deployments import deployed, fill_store
from benchmarks.measure import print_table
from swaygraph.streaming.options import KafkaOptions
from swaygraph.streaming.send import open_producer
from tests.streaming.rig import wait_until

USERS, EVENTS_PER_SECOND, SECONDS, TICKS_PER_SECOND = 100_000, 2_000, 100, 10
PROBES, EARLIER_CASCADES = 2 * SECONDS, 40
PROBED = """
UNWIND $probes AS probe
MATCH (source:User {id: 'source' + probe})-[edge:INFLUENCES {basis: 'cascades'}]->()
RETURN probe, edge.evidence AS evidence, source.influenceDegree AS degree
"""


def probe_history(clock):
    """Pairs that nothing else touches, each with an edge, so that any change of it is the probe's."""
    edges = pl.DataFrame({end: [f"{end}{probe}" for probe in range(PROBES)] for end in ("source", "target")})
    rows = [
        (f"before{probe}-{day}", f"{end}{probe}", clock - timedelta(days=day + 1, hours=hours))
        for probe in range(PROBES)
        for day in range(EARLIER_CASCADES)
        for end, hours in (("source", 3), ("target", 0))
    ]
    return edges, pl.DataFrame(rows, ["cascade", "user", "time"], orient="row")


def messages(events, clock):
    """As JSON, spread over the next minutes of the site's time."""
    times = clock + pl.duration(milliseconds=pl.int_range(pl.len()) * 1000 * SECONDS // pl.len())
    return [line.encode() for line in events.with_columns(time=times).write_ndjson().splitlines()]


def produce(deployment, streams, clock, sent):
    variables, ticks = deployment.variables, SECONDS * TICKS_PER_SECOND
    traces_topic = variables["SWAYGRAPH_TRACES_TOPIC"]
    with open_producer(deployment.options(KafkaOptions)) as producer:
        started = time.monotonic()
        for tick in range(ticks):
            time.sleep(max(0, started + tick / TICKS_PER_SECOND - time.monotonic()))
            for stream, lines in streams.items():
                for line in lines[len(lines) * tick // ticks : len(lines) * (tick + 1) // ticks]:
                    producer.send(variables[f"SWAYGRAPH_{stream.upper()}_TOPIC"], line)
            probe, rest = divmod(tick, ticks // PROBES)
            if not rest:
                # Every tenth probe fails so often that its influence degree must move too.
                for number in range(1 if probe % 10 else 3 * EARLIER_CASCADES):
                    when = (clock - timedelta(hours=20)).isoformat()
                    trace = {"cascade": f"probe{probe}-{number}", "user": f"source{probe}", "time": when}
                    producer.send(traces_topic, json.dumps(trace).encode())
                sent[probe] = time.monotonic()
    print(f"Produced for {time.monotonic() - started:.0f} s.")


def watch(deployment, before, sent):
    waiting = {"evidence": set(range(PROBES)), "degree": set(range(0, PROBES, 10))}
    delays = {name: [] for name in waiting}
    while any(waiting.values()):
        time.sleep(0.1)
        for row in deployment.cypher(
            PROBED, probes=[probe for probe in set.union(*waiting.values()) if probe in sent]
        ):
            for name, probes in waiting.items():
                if row["probe"] in probes and row[name] != before[row["probe"]][name]:
                    probes.remove(row["probe"])
                    delays[name].append(time.monotonic() - sent[row["probe"]])
        assert time.monotonic() - sent.get(PROBES - 1, time.monotonic()) < 120, f"never changed: {waiting}"
    return delays


def main(trace_share):
    live_traces = round(EVENTS_PER_SECOND * SECONDS * trace_share)
    site = swaygraph.simulate(USERS, friends=20, adoptions=5 * USERS + live_traces)
    clock, history = site.traces["time"].max(), site.traces.head(-live_traces)
    live = {
        "logins": site.logins.tail(EVENTS_PER_SECOND * SECONDS - live_traces),
        "traces": site.traces.tail(live_traces),
    }
    probe_edges, probe_traces = probe_history(clock)
    with deployed(heap="2g", page_cache="1g") as deployment:
        deployment.load_graph(pl.concat([site.edges, probe_edges]))
        fill_store(
            deployment.variables["SWAYGRAPH_STORE"],
            site.logins,
            pl.concat([history, probe_traces, site.traces.tail(1)]),
        )
        deployment.spawn("ingest")
        estimator = deployment.spawn("estimate")

        def settled():
            rows = deployment.cypher(PROBED, probes=list(range(PROBES)))
            return sum(row["degree"] is not None for row in rows) == PROBES and {
                row["probe"]: row for row in rows
            }

        wait_until(lambda: estimator.log.read_text().count('"event": "pass"') >= 2, seconds=600)
        before, sent = wait_until(settled), {}
        streams = {stream: messages(events, clock) for stream, events in live.items()}
        threading.Thread(target=produce, args=(deployment, streams, clock, sent), daemon=True).start()
        delays = watch(deployment, before, sent)
        passes = [
            json.loads(line) for line in estimator.log.read_text().splitlines() if '"event": "pass"' in line
        ][2:]
    quantiles = {"median s": 0.5, "p95 s": 0.95, "worst s": 1}
    labels = {"evidence": "edge", "degree": "influence degree"}
    rows = [
        {"visible": labels[name]}
        | {label: float(np.quantile(seconds, share)) for label, share in quantiles.items()}
        for name, seconds in delays.items()
    ]
    print_table(rows)
    work = pl.DataFrame(
        {
            "s": each["seconds"],
            "links refitted": each["cascades"]["links"],
            "edges written": each["created"] + each["updated"] + each["deleted"],
        }
        for each in passes
        if "cascades" in each
    )
    print_table([{"passes": len(work)} | work.median().row(0, named=True)])


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 0.1)
