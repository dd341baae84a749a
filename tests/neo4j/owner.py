"""The graph's owner, who builds and inspects it with the plain driver and none of our code."""

from contextlib import ExitStack

import neo4j
import polars as pl
from click.testing import CliRunner

from swaygraph.cli.main import main
from swaygraph.connector.graph import Graph
from swaygraph.connector.options import GraphOptions
from swaygraph.connector.publisher import Publisher

RUN = {"model": "robust", "window": {"days": 91}, "logins": {"false_share": 0.02}}
NO_USERS = pl.DataFrame(schema={"user": pl.String})


def influences(*edges):
    """From (source, target, weight), or (source, target, weight, basis)."""
    rows = [(*edge, "cascades")[:4] for edge in edges]
    types = {"source": pl.String, "target": pl.String, "weight": pl.Float64, "basis": pl.String}
    weight = pl.col("weight")
    return pl.DataFrame(rows, types, orient="row").with_columns(
        low=weight / 2, high=weight * 2, confidence=0.75, evidence=12
    )


def users(**values):
    return pl.DataFrame({"user": list(values), "influenceDegree": list(values.values())})


class Owner(ExitStack):
    """Starts from an empty graph. Our own indexes stay, since building them is slow."""

    def __init__(self, variables):
        super().__init__()
        self.variables = variables
        authority = variables.get("NEO4J_CA_FILE")
        tls = (
            {"encrypted": True, "trusted_certificates": neo4j.TrustCustomCAs(authority)} if authority else {}
        )
        self.driver = self.enter_context(
            neo4j.GraphDatabase.driver(
                variables["NEO4J_URI"],
                auth=(variables["NEO4J_USERNAME"], variables["NEO4J_PASSWORD"]),
                notifications_min_severity="OFF",
                telemetry_disabled=True,
                **tls,
            )
        )
        self.wipe()
        self.drop_schema(keep="swaygraph_")

    def run(self, statement, **parameters):
        with self.driver.session(database="neo4j") as session:
            return [tuple(row) for row in session.run(statement, parameters)]

    def wipe(self):
        self.run("MATCH ()-[r]->() CALL (r) { DELETE r } IN TRANSACTIONS OF 500 ROWS")
        self.run("MATCH (n) CALL (n) { DELETE n } IN TRANSACTIONS OF 500 ROWS")

    def drop_schema(self, keep=()):
        for kind, listing in (("CONSTRAINT", "SHOW CONSTRAINTS"), ("INDEX", "SHOW RANGE INDEXES")):
            for (name,) in self.run(f"{listing} YIELD name"):
                if not name.startswith(keep):
                    escaped = name.replace("\\", "\\u005C").replace("`", "``")
                    self.run(f"DROP {kind} `{escaped}`")

    def add_users(self, *keys):
        self.run("UNWIND $keys AS key CREATE (:User {id: key})", keys=list(keys))

    def befriend(self, *pairs):
        self.run(
            "UNWIND $pairs AS p MATCH (a {id: p[0]}), (b {id: p[1]}) CREATE (a)-[:FRIENDS_WITH]->(b)",
            pairs=[list(pair) for pair in pairs],
        )

    def edges(self):
        rows = self.run("MATCH (a:User)-[e:INFLUENCES]->(b:User) RETURN a.id, b.id, e.weight")
        return sorted(rows, key=str)

    def degrees(self):
        return dict(
            self.run("MATCH (u:User) WHERE u.influenceDegree IS NOT NULL RETURN u.id, u.influenceDegree")
        )

    def everything(self):
        return [
            self.run("MATCH (n) RETURN elementId(n) AS id, labels(n), properties(n) ORDER BY id"),
            self.run(
                "MATCH (a)-[r]->(b) RETURN elementId(r) AS id, type(r), elementId(a), elementId(b), "
                "properties(r) ORDER BY id"
            ),
            self.run("SHOW INDEXES YIELD name, createStatement ORDER BY name"),
            self.run("SHOW CONSTRAINTS YIELD name, createStatement ORDER BY name"),
        ]

    def graph(self, **settings):
        connection = {name.lower(): value for name, value in self.variables.items()}
        return self.enter_context(Graph(GraphOptions(**connection | settings)))

    def publisher(self, **settings):
        return self.enter_context(Publisher(self.graph(**settings)))

    def publish(self, edges, users=NO_USERS, **settings):
        """As `fit --write` does: once, and then the lease is free."""
        with Publisher(self.graph(**settings)) as publisher:
            return publisher.publish(edges, users, RUN)

    def command(self, *arguments, **keywords):
        return CliRunner().invoke(main, arguments, env=self.variables, catch_exceptions=False, **keywords)
