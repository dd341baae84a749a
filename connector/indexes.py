"""The indexes that swaygraph needs. Where the owner has one already, it serves."""

from swaygraph.connector.database import Database
from swaygraph.connector.schema import Schema, quoted

_RANKED = ("influenceDegree", "loginImpact")
_FILLING_SECONDS = 3600
_INDEXES = """
SHOW RANGE INDEXES YIELD name, state, entityType, labelsOrTypes, properties
WHERE entityType = 'NODE' AND labelsOrTypes = ['User'] AND size(properties) = 1
RETURN properties[0] AS property, name, state
"""


def indexed_properties(database: Database) -> set[str]:
    return {index["property"] for index in database.read(_INDEXES)}


def unindexed_properties(database: Database) -> list[str]:
    indexed = indexed_properties(database)
    return [name for name in _searched(database.schema) if name not in indexed]


def add_indexes(database: Database) -> list[str]:
    """Add those that are missing, wait until all can be used, and return the new names."""
    schema, missing = database.schema, unindexed_properties(database)
    for name in missing:
        index, label = quoted(_index_name(schema, name)), quoted(schema.label)
        database.define(f"CREATE INDEX {index} IF NOT EXISTS FOR (user:{label}) ON (user.{quoted(name)})")
    for row in database.read(_INDEXES):
        if row["state"] != "ONLINE" and row["property"] in _searched(schema):
            database.read("CALL db.awaitIndex($name, $seconds)", name=row["name"], seconds=_FILLING_SECONDS)
    return [_index_name(schema, name) for name in missing]


def drop_indexes(database: Database) -> int:
    """Ours are known by their names, so they are found even after the graph was wiped."""
    ours = [name for key, name, _ in database.read(_INDEXES) if name == _index_name(database.schema, key)]
    for name in ours:
        database.define(f"DROP INDEX {quoted(name)} IF EXISTS")
    return len(ours)


def _searched(schema: Schema) -> list[str]:
    return [schema.key, *(schema.prefix + name for name in _RANKED)]


def _index_name(schema: Schema, name: str) -> str:
    return f"swaygraph_{schema.label}_{name}"
