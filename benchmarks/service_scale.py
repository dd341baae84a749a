"""Every command of the service on a site of one size.

python -m benchmarks.service_scale [USERS] [text|integer]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import swaygraph
from benchmarks.deployments import deployed, fill_store
from benchmarks.measure import print_table, run_command


def prepare(store, edges, users, ids):
    site = swaygraph.simulate(users, friends=20, adoptions=5 * users, ids=ids, seed=21)
    fill_store(store, site.logins, site.traces)
    site.edges.write_parquet(edges)
    return {
        "users": users,
        "links": 2 * len(site.edges),
        "log-in rows": len(site.logins),
        "traces": len(site.traces),
    }


def main(users, ids):
    with deployed(heap="4g", page_cache="4g") as deployment:
        edges, user = deployment.folder / "edges.parquet", "u7" if ids == "text" else "7"
        # Apart, because a child process starts with its parent's peak memory.
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:
            print_table(
                [apart.submit(prepare, deployment.variables["SWAYGRAPH_STORE"], edges, users, ids).result()]
            )
        steps = {
            "load-graph": ("load-graph", "--edges", edges),
            "install": ("install",),
            "estimate, a full pass": ("estimate", "--once"),
            "estimate, a restart": ("estimate", "--once"),
            "status": ("status",),
            "doctor": ("doctor",),
            "query influencers-of": ("query", "influencers-of", "--param", f"user={user}"),
            "query top-influencers": ("query", "top-influencers"),
            "seeds -k 50": ("seeds", "-k", 50),
            "spread": ("spread", user),
            "value": ("value", user),
            "report": ("report", "--out", deployment.folder / "report.html"),
            "forget": ("forget", user),
        }
        rows = []
        for step, arguments in steps.items():
            ran = run_command(*arguments, variables=deployment.variables)
            print(
                f"{step}: {ran.seconds:.1f} s, {ran.gigabytes:.2f} GB\n{ran.output[:900]}",
                file=sys.stderr,
                flush=True,
            )
            rows.append({"command": step, "s": ran.seconds, "GB": ran.gigabytes})
    print_table(rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, sys.argv[2] if sys.argv[2:] else "text")
