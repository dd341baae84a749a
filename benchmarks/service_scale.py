"""Every command of the service, on a site of one size.

python -m benchmarks.service_scale USERS integer|text [--cold]
"""

from datetime import timedelta

import polars as pl

from benchmarks.deployments import deployed, fill_store
from benchmarks.measure import print_row, run_command
from benchmarks.sites import apart, kernels, site_arguments, site_of


def prepare(store, folder, users, ids):
    """The last day's events go to files, and all before it straight into the store. Returns a user."""
    site = site_of(users, ids)
    is_history = pl.col("time") < site.logins["time"].max() - timedelta(days=1)
    fill_store(store, site.logins.filter(is_history), site.traces.filter(is_history))
    files = {
        "edges": site.edges,
        "logins": site.logins.remove(is_history),
        "traces": site.traces.remove(is_history),
    }
    for name, table in files.items():
        table.write_parquet(folder / f"{name}.parquet")
    sizes = {"friendships": site.edges, "log-ins": site.logins, "traces": site.traces}
    print(
        {name: len(table) for name, table in sizes.items()},
        "to send:",
        len(files["logins"]) + len(files["traces"]),
    )
    return site.edges["source"][0]


def commands(folder, user):
    edges, logins, traces = (f"--{name}={folder / name}.parquet" for name in ("edges", "logins", "traces"))
    return {
        "load-graph": ("load-graph", edges),
        "install": ("install",),
        "send": ("send", logins, traces),
        "ingest": ("ingest", "--until-idle"),
        "estimate, a full pass": ("estimate", "--once"),
        "estimate, a restart": ("estimate", "--once"),
        "status": ("status",),
        "doctor": ("doctor",),
        "rejected": ("rejected",),
        "query influencers-of": ("query", "influencers-of", "--param", f"user={user}"),
        "query top-influencers": ("query", "top-influencers"),
        "bloom": ("bloom", "--out", folder / "perspective.json"),
        "seeds": ("seeds",),
        "spread": ("spread", user),
        "value": ("value", user),
        "centrality": ("centrality",),
        "analyze": ("analyze",),
        "report": ("report", "--out", folder),
        "forget": ("forget", user),
        "uninstall": ("uninstall", "--yes"),
    }


def main(users, ids, cold):
    with deployed(heap="4g", page_cache="4g") as deployment:
        user = apart(prepare, deployment.variables["SWAYGRAPH_STORE"], deployment.folder, users, ids)
        for name, command in commands(deployment.folder, user).items():
            with kernels(cold):
                ran = run_command(*command, variables=deployment.variables)
            print_row(name, ran.seconds, ran.gigabytes)


if __name__ == "__main__":
    main(**vars(site_arguments(__doc__)))
