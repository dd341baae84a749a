"""Real sets through send, ingest and estimate, compared with `fit`.

python -m benchmarks.service_real_data DATA
"""

import sys
from pathlib import Path

import swaygraph
from benchmarks.deployments import deployed
from benchmarks.measure import print_table, timed
from tests.deployment import Deployment

CASES = [
    ("ciao", "traces", {"directed": True, "trace_days": 365}),
    ("ciao", "traces", {"directed": True, "trace_days": 5000}),
    ("christianity", "traces", {"directed": True, "trace_days": 365}),
    ("christianity", "traces", {"directed": True, "trace_days": 5000}),
    ("email-eu", "logins", {"until": "1971-06-15"}),
    ("email-eu", "logins", {"until": "1971-06-15", "model": "paper"}),
]


def through_the_servers(deployment, edges, topic, events, settings):
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in settings.items()
    ]
    deployment.command("load-graph", "--edges", edges)
    deployment.command("send", f"--{topic}", events)
    assert deployment.spawn("ingest", "--until-idle").wait() == 0
    deployment.estimate(*flags)


def main(data):
    rows = []
    with deployed() as first:
        for number, (name, topic, settings) in enumerate(CASES):
            edges, events = data / name / "edges.csv.gz", data / name / f"{topic}.csv.gz"
            expected = swaygraph.fit(edges, **{topic: events}, **settings)
            with Deployment(first.servers.variables, first.folder / str(number)) as deployment:
                deployment.wipe()
                seconds = timed(through_the_servers, deployment, edges, topic, events, settings).seconds
                deployment.assert_holds(expected)
            rows.append(
                {
                    "set": name,
                    "settings": settings,
                    "edges, equal to fit's": len(expected.influences),
                    "s": seconds,
                }
            )
    print_table(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
