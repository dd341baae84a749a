"""A deployment of swaygraph on real servers, driven as its users drive it. Benchmarks use it too."""

import json
import os
import subprocess
import sys
import uuid

import neo4j
import polars as pl
from click.testing import CliRunner
from polars.testing import assert_frame_equal

from swaygraph.cli.main import main
from swaygraph.servers.local import create_topics
from swaygraph.settings import from_variables
from swaygraph.streaming.estimates import USER_PROPERTIES
from swaygraph.streaming.ingest import ingest
from swaygraph.streaming.options import IngestOptions

EDGE_KEY = ["basis", "source", "target"]
EDGE_VALUES = ["weight", "low", "high", "confidence", "evidence"]


class Deployment:
    """Topics and a store of its own, and the whole of one Neo4j database."""

    def __init__(self, variables, folder):
        self.folder, self.processes = folder, []
        folder.mkdir(parents=True, exist_ok=True)
        topics = {
            f"SWAYGRAPH_{name.upper()}_TOPIC": f"{name}-{uuid.uuid4().hex}" for name in ("logins", "traces")
        }
        create_topics(variables["KAFKA_BOOTSTRAP_SERVERS"], tuple(topics.values()))
        self.variables = variables | topics | {"SWAYGRAPH_STORE": str(folder / "store")}
        account = variables["NEO4J_USERNAME"], variables["NEO4J_PASSWORD"]
        self.driver = neo4j.GraphDatabase.driver(
            variables["NEO4J_URI"], auth=account, telemetry_disabled=True, notifications_min_severity="OFF"
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()
        self.driver.close()

    def options(self, options_class):
        return from_variables(options_class, self.variables)

    def attempt(self, *arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), env=self.variables, catch_exceptions=False)

    def command(self, *arguments):
        outcome = self.attempt(*arguments)
        assert outcome.exit_code == 0, outcome.output
        return outcome.stdout

    def spawn(self, *arguments):
        """Start a command as a process. Its output goes to the file `log`."""
        log = self.folder / f"{len(self.processes)}-{arguments[0]}.log"
        with log.open("w") as output:
            command = [sys.executable, "-m", "swaygraph", *map(str, arguments)]
            process = subprocess.Popen(command, env=os.environ | self.variables, stdout=output, stderr=output)
        process.log = log
        self.processes.append(process)
        return process

    def file(self, table):
        path = self.folder / f"{uuid.uuid4().hex}.parquet"
        table.write_parquet(path)
        return path

    def load_graph(self, edges):
        self.command("load-graph", "--edges", self.file(edges))

    def send(self, **tables):
        self.command("send", *(f"--{topic}={self.file(table)}" for topic, table in tables.items()))

    def feed(self, **tables):
        self.send(**tables)
        ingest(self.options(IngestOptions), until_idle=True)

    def estimate(self, *arguments):
        return json.loads(self.command("estimate", "--once", "--json", *arguments))

    def status(self):
        return json.loads(self.command("status", "--json"))

    def cypher(self, statement, **parameters):
        with self.driver.session() as session:
            return session.run(statement, parameters).data()

    def wipe(self):
        self.cypher("MATCH ()-[edge]->() CALL (edge) { DELETE edge } IN TRANSACTIONS")
        self.cypher("MATCH (node) CALL (node) { DETACH DELETE node } IN TRANSACTIONS")

    def count_edges(self):
        return self.cypher("MATCH ()-[edge:INFLUENCES]->() RETURN count(edge) AS edges")[0]["edges"]

    def edges(self):
        rows = self.cypher(
            "MATCH (source:User)-[edge:INFLUENCES]->(target:User) RETURN edge {.basis, source: source.id, "
            "target: target.id, .weight, .low, .high, .confidence, .evidence, "
            "updatedAt: toString(edge.updatedAt)}"
        )
        return pl.DataFrame([row["edge"] for row in rows], [*EDGE_KEY, *EDGE_VALUES, "updatedAt"]).sort(
            EDGE_KEY
        )

    def users(self):
        rows = self.cypher("MATCH (user:User) RETURN user {user: user.id, .*}")
        columns = {"user": pl.String} | dict.fromkeys(USER_PROPERTIES, pl.Float64)
        return pl.DataFrame([row["user"] for row in rows], columns).sort("user")

    def assert_holds(self, result):
        """Neo4j has exactly the edges and properties of a result."""
        exactly = {"check_dtypes": False, "check_exact": True, "check_column_order": False}
        assert_frame_equal(self.edges().drop("updatedAt"), result.influences.sort(EDGE_KEY), **exactly)
        assert_frame_equal(self.users(), result.users.sort("user"), **exactly)
