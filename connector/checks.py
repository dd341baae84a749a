"""What `swaygraph doctor` finds in Neo4j."""

from collections.abc import Iterator

import polars as pl

from swaygraph.connector.database import Database
from swaygraph.connector.indexes import unindexed_properties
from swaygraph.connector.installation import require_no_clash
from swaygraph.connector.nodes import Nodes
from swaygraph.core.errors import Check, InputError, SwaygraphError

_OLDEST_RELEASE = (5, 26)
_RELEASE = """
CALL dbms.components() YIELD name, versions, edition WHERE name = 'Neo4j Kernel'
RETURN versions[0], edition
"""
_LABELS = "CALL db.labels() YIELD label WHERE NOT label STARTS WITH 'Swaygraph' RETURN label ORDER BY label"
_FRIENDSHIP = "MATCH (:User)-[friendship:FRIENDS_WITH]->(:User) RETURN true LIMIT 1"
_TYPES = (
    "MATCH (:User)-[link]->(:User) WITH link LIMIT 100000 RETURN DISTINCT type(link) AS type ORDER BY type"
)
_KEYS = "MATCH (user:User) WITH user LIMIT 1000 UNWIND keys(user) AS name RETURN DISTINCT name ORDER BY name"
_NAMES_SHOWN = 12


def graph_checks(database: Database) -> list[Check]:
    checks: list[Check] = []
    try:
        checks.extend(_findings(database))
    except SwaygraphError as error:
        checks.append(Check("Neo4j", False, str(error)))
    return checks


def _findings(database: Database) -> Iterator[Check]:
    yield _release(database)
    label, nodes = database.schema.label, Nodes.read(database)
    if nodes.frame.is_empty():
        remedy = f"Set --label (found: {_names(database, _LABELS)}), or run `swaygraph load-graph`."
        yield Check("Users", False, f"No node has the label {label}. {remedy}")
        return
    yield Check("Users", True, f"{len(nodes.frame):,} nodes have the label {label}")
    yield _key(database, nodes)
    yield _friendships(database)
    yield _installation(database)


def _release(database: Database) -> Check:
    version, edition = database.read(_RELEASE)[0]
    found = f"{version} {edition} at {database.options.neo4j_uri}"
    if tuple(map(int, version.split("-")[0].split(".")[:2])) < _OLDEST_RELEASE:
        return Check("Neo4j", False, f"{found} is too old. Upgrade to 5.26 or later.")
    return Check("Neo4j", True, found)


def _key(database: Database, nodes: Nodes) -> Check:
    key = database.schema.key
    if keyless := nodes.frame["user"].null_count():
        remedy = f"They are ignored: give them one, or set --key (found: {_names(database, _KEYS)})."
        return Check(
            "Key",
            False,
            f"{keyless:,} users have no text or whole number as {key}. {remedy}",
        )
    if len(repeated := nodes.duplicates):
        return Check(
            "Key",
            False,
            f"{len(repeated):,} nodes have a duplicate {key}, such as {repeated[0]!r}. Each id is one user, "
            "and only one of its nodes is written to. Merge them.",
        )
    types = nodes.frame.select(
        pl.col("numeric").unique().sort().replace_strict({True: "whole numbers", False: "text"})
    )
    return Check("Key", True, f"{key} is unique, and holds {' and '.join(types['numeric'])}")


def _friendships(database: Database) -> Check:
    relationship = database.schema.relationship
    if database.read(_FRIENDSHIP):
        return Check("Friendships", True, f"{relationship} joins users")
    remedy = f"Set --relationship (found: {_names(database, _TYPES)})."
    return Check("Friendships", False, f"No {relationship} relationship joins two users. {remedy}")


def _installation(database: Database) -> Check:
    try:
        require_no_clash(database)
    except InputError as error:
        return Check("Property names", False, str(error))
    if missing := unindexed_properties(database):
        return Check("Indexes", False, f"No index covers {', '.join(missing)}. Run `swaygraph install`.")
    return Check("Indexes", True, "the key and both rankings are indexed")


def _names(database: Database, statement: str) -> str:
    return ", ".join(row[0] for row in database.read(statement)[:_NAMES_SHOWN]) or "none"
