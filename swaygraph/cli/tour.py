"""A simulated site, streamed through real Kafka into real Neo4j and scored against its planted truth."""

import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import click
import polars as pl

from swaygraph.api import fit_tables
from swaygraph.cli.output import configure_logs, print_frame, say
from swaygraph.connector.graph import Graph
from swaygraph.connector.library import pasteable, run_query
from swaygraph.connector.loading import load_graph
from swaygraph.core.executors import Executor
from swaygraph.files.options import ReadOptions
from swaygraph.live import live_result
from swaygraph.report.page import write_report
from swaygraph.result import Result
from swaygraph.servers.local import LocalServers
from swaygraph.servers.maven import MissingProgramError
from swaygraph.service import estimate_once, run_together
from swaygraph.service_options import ServiceOptions
from swaygraph.settings import from_variables
from swaygraph.simulation import Site, simulate
from swaygraph.streaming.estimate_options import EstimateOptions
from swaygraph.streaming.ingest import ingest
from swaygraph.streaming.monitor import Health
from swaygraph.streaming.options import IngestOptions
from swaygraph.streaming.send import send

_HISTORY_DAYS = 91
_LIVE_DAYS = 180
_ADOPTIONS_PER_USER_AND_DAY = 0.22
_SITE_TIME_PER_SECOND = timedelta(minutes=20)
_OUR_EDGES = """
MATCH (source:User)-[edge:INFLUENCES]->(target:User)
RETURN source.id AS source, target.id AS target, edge.basis AS basis
"""


class Demo:
    def __init__(self, users: int, seed: int, out: Path, executor: Executor, *, live: bool) -> None:
        self._out, self._executor, self._live = out, executor, live
        days = _HISTORY_DAYS + live * _LIVE_DAYS
        self._site = simulate(
            users, days=days, adoptions=round(users * days * _ADOPTIONS_PER_USER_AND_DAY), seed=seed
        )
        self._now = self._site.logins.select(pl.max("time")).item() - timedelta(live * _LIVE_DAYS)
        self._history = _events(self._site, pl.col("time") <= self._now)
        counts = [len(table) for table in (self._site.edges, *self._history.values())]
        say(
            "Simulated {:,} users with {:,} friendships, {:,} log-in and {:,} trace events.".format(
                users, *counts
            )
        )

    def run(self) -> None:
        with tempfile.TemporaryDirectory(prefix="swaygraph-demo-") as folder:
            servers = LocalServers(Path(folder))
            try:
                say("Starting Kafka and Neo4j on loopback. The first time, Maven downloads them.")
                servers.up()
                self._through(servers)
            except MissingProgramError as error:
                say(f"{error}\nRunning the same estimation in this process, with no Kafka or Neo4j.")
                self._in_process()
            finally:
                servers.kafka.kill()
                servers.neo4j.kill()

    def _through(self, servers: LocalServers) -> None:
        stream = from_variables(IngestOptions, servers.variables)
        service = from_variables(ServiceOptions, servers.variables)
        with Graph(service.graph) as graph:
            say("Loading the friendships into Neo4j, and streaming the events through Kafka.")
            with ThreadPoolExecutor() as pool:
                loading = pool.submit(load_graph, graph, self._site.edges)
                send(stream, **self._history)
                ingest(stream, until_idle=True)
                loading.result()
            say("Estimating influence, and writing it to Neo4j.")
            estimate_once(service, self._executor)
            star = _show(graph, "top-influencers", limit=5)["user"][0]
            _show(graph, "influenced-by", user=star, limit=8)
            found = pl.DataFrame([dict(record) for record in graph.database.read(_OUR_EDGES)])
        self._conclude(found, live_result(service.store))
        if self._live:
            click.echo(f"\nNeo4j Browser is at {servers.neo4j.browser}")
            self._keep_streaming(stream, service)

    def _in_process(self) -> None:
        sources = {"edges": self._site.edges} | self._history
        result = fit_tables(sources, EstimateOptions(), ReadOptions(), self._executor)
        click.secho("\nThe surest strong edges", bold=True)
        print_frame(result.influences.top_k(10, by="low"))
        self._conclude(result.influences, result)

    def _conclude(self, found: pl.DataFrame, result: Result) -> None:
        click.secho("\nThe edges against the planted truth", bold=True)
        print_frame(score(found, self._site.truth))
        self._out.mkdir(parents=True, exist_ok=True)
        write_report(result, self._out / "report.html", self._executor)
        click.echo(f"\nThe report is in {self._out / 'report.html'}")

    def _keep_streaming(self, stream: IngestOptions, service: ServiceOptions) -> None:
        graph = service.graph
        click.echo(
            f"Neo4j is at {graph.neo4j_uri}, user {graph.neo4j_username}, password {graph.neo4j_password}"
        )
        click.echo("The site goes on, and its edges follow. Ctrl-C stops everything and cleans up.")
        configure_logs()
        stop = threading.Event()
        with ThreadPoolExecutor() as pool:
            serving = pool.submit(run_together, stream, service, stop, Health())
            try:
                while not stop.wait(3):
                    since, self._now = self._now, self._now + 3 * _SITE_TIME_PER_SECOND
                    send(
                        stream,
                        **_events(self._site, pl.col("time").is_between(since, self._now, closed="right")),
                    )
            except KeyboardInterrupt:
                say("\nStopping.")
            finally:
                stop.set()
            serving.result()


def score(found: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """Precision and recall of published edges, by basis."""
    keys = ["basis", "source", "target"]
    flagged = [
        table.select(*keys, pl.lit(True).alias(name))
        for name, table in (("found", found), ("planted", truth))
    ]
    right = (pl.col("found") & pl.col("planted")).sum()
    return (
        flagged[0]
        .join(flagged[1], on=keys, how="full", coalesce=True)
        .group_by("basis")
        .agg(pl.sum("planted", "found"), precision=right / pl.sum("found"), recall=right / pl.sum("planted"))
        .sort("basis")
    )


def _events(site: Site, condition: pl.Expr) -> dict[str, pl.DataFrame]:
    return {"logins": site.logins.filter(condition), "traces": site.traces.filter(condition)}


def _show(graph: Graph, query: str, **parameters: object) -> pl.DataFrame:
    click.secho("\n" + pasteable(graph, query, **parameters).strip() + "\n", fg="cyan")
    answer = run_query(graph, query, **parameters)
    print_frame(answer)
    return answer
