"""Our indexes, and the node that records under which names we write into the owner's graph."""

from dataclasses import asdict, fields

from swaygraph.connector.database import Database
from swaygraph.connector.schema import OUR_PROPERTIES, Schema, quoted
from swaygraph.core.errors import InputError

FORMAT = 1
_CONSTRAINT = "swaygraph_installation"
_RANKED = ("influenceDegree", "loginImpact")
_INDEX_SECONDS = 3600

_INDEXES = """
SHOW RANGE INDEXES YIELD name, state, entityType, labelsOrTypes, properties
WHERE entityType = 'NODE' AND labelsOrTypes = ['User'] AND size(properties) = 1
RETURN properties[0] AS property, name, state
"""
_CLASHES = """
MATCH (user:User) UNWIND keys(user) AS name
WITH name WHERE name IN $names
RETURN DISTINCT name ORDER BY name
"""
_RECORD = """
MERGE (installation:Swaygraph {label: 'User'})
ON CREATE SET installation.format = $format, installation.prefix = $prefix, installation.installedAt = datetime()
SET installation.key = $key, installation.relationship = $relationship
"""


def install(database: Database) -> list[str]:
    """Do what is not done yet, and return the names of the indexes that this added."""
    require_no_clash(database)
    if installations(database).get(database.schema.label) != database.schema:
        database.write(
            f"CREATE CONSTRAINT {_CONSTRAINT} IF NOT EXISTS FOR (n:Swaygraph) REQUIRE n.label IS UNIQUE"
        )
        database.write(_RECORD, format=FORMAT, **asdict(database.schema))
    added = [_add_index(database, name) for name in missing_indexes(database)]
    await_indexes(database)
    return added


def installations(database: Database) -> dict[str, Schema]:
    """What was installed, by the label of its users."""
    records = [row[0] for row in database.read("MATCH (n:Swaygraph) WHERE n.format > 0 RETURN properties(n)")]
    if (newest := max((record["format"] for record in records), default=FORMAT)) > FORMAT:
        raise InputError(
            f"This graph is in format {newest}, and this swaygraph knows {FORMAT}. Upgrade swaygraph."
        )
    return {record["label"]: Schema(*(record[field.name] for field in fields(Schema))) for record in records}


def require_no_clash(database: Database) -> None:
    """Stop if writing our properties could overwrite the owner's, or strand our own."""
    label, prefix = database.schema.label, database.schema.prefix
    clashes = []
    if label not in installations(database):
        clashes = database.read(_CLASHES, names=[prefix + name for name in OUR_PROPERTIES])
    installed = installations(database).get(label)  # read again: another process may have just published
    if installed is None and clashes:
        raise InputError(
            f"Your :{label} nodes already have {', '.join(row['name'] for row in clashes)}, which swaygraph would "
            "overwrite. Nothing was changed. Set a prefix for its properties, like --prefix sway_."
        )
    if installed and installed.prefix != prefix:
        raise InputError(
            f"swaygraph is installed on :{label} with the prefix {installed.prefix!r}, not {prefix!r}. "
            "Use that prefix, or run `swaygraph uninstall` first."
        )


def indexed_properties(database: Database) -> set[str]:
    return {index["property"] for index in database.read(_INDEXES)}


def missing_indexes(database: Database) -> list[str]:
    """The properties that need an index and have none, ours or the owner's."""
    indexed = indexed_properties(database)
    return [name for name in _searched(database.schema) if name not in indexed]


def await_indexes(database: Database) -> None:
    for index in database.read(_INDEXES):
        if index["state"] != "ONLINE" and index["property"] in _searched(database.schema):
            database.read("CALL db.awaitIndex($name, $seconds)", name=index["name"], seconds=_INDEX_SECONDS)


def drop_indexes(database: Database) -> int:
    """Ours are known by their names, so they are found even after the graph was wiped."""
    ours = [
        row for row in database.read(_INDEXES) if row["name"] == _index_name(database.schema, row["property"])
    ]
    for index in ours:
        database.verbatim(f"DROP INDEX {quoted(index['name'])} IF EXISTS")
    return len(ours)


def drop_record(database: Database) -> None:
    database.write("MATCH (n:Swaygraph|SwaygraphRun {label: 'User'}) DETACH DELETE n")
    if not installations(database):
        database.write(f"DROP CONSTRAINT {_CONSTRAINT} IF EXISTS")


def _searched(schema: Schema) -> list[str]:
    return [schema.key, *(schema.prefix + name for name in _RANKED)]


def _index_name(schema: Schema, name: str) -> str:
    return f"swaygraph_{schema.label}_{name}"


def _add_index(database: Database, name: str) -> str:
    index, label = _index_name(database.schema, name), quoted(database.schema.label)
    database.verbatim(f"CREATE INDEX {quoted(index)} IF NOT EXISTS FOR (n:{label}) ON (n.{quoted(name)})")
    return index
