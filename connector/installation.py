"""The node that records under which names we write into the owner's graph, and which properties are ours."""

from collections.abc import Iterable
from dataclasses import asdict, fields

from swaygraph.connector.database import Database
from swaygraph.connector.indexes import add_indexes
from swaygraph.connector.schema import OUR_PROPERTIES, Schema
from swaygraph.core.errors import InputError

_FORMAT = 1
_ADD_CONSTRAINT = """
CREATE CONSTRAINT swaygraph_installation IF NOT EXISTS
FOR (installation:Swaygraph) REQUIRE installation.label IS UNIQUE
"""
_RECORD = """
MERGE (installation:Swaygraph {label: 'User'})
ON CREATE SET installation.format = $format, installation.prefix = $prefix, installation.claimed = []
SET installation.key = $key, installation.relationship = $relationship
"""
_RECORDS = "MATCH (installation:Swaygraph) WHERE installation.format > 0 RETURN properties(installation)"
_CLAIMED = "MATCH (installation:Swaygraph {label: 'User'}) UNWIND installation.claimed AS name RETURN name"
_CLAIM = """
MATCH (installation:Swaygraph {label: 'User'})
SET installation.claimed = installation.claimed + [name IN $names WHERE NOT name IN installation.claimed]
"""
_IN_USE = "MATCH (user:User) UNWIND keys(user) AS name WITH name WHERE name IN $names RETURN DISTINCT name"


def install(database: Database) -> list[str]:
    """Do what is not done yet, and return the names of the indexes that this added."""
    require_no_clash(database)
    if installations(database).get(database.schema.label) != database.schema:
        database.define(_ADD_CONSTRAINT)
        database.write(_RECORD, format=_FORMAT, **asdict(database.schema))
    return add_indexes(database)


def installations(database: Database) -> dict[str, Schema]:
    """What was installed, by the label of its users."""
    records = [record for (record,) in database.read(_RECORDS)]
    if (newest := max((record["format"] for record in records), default=_FORMAT)) > _FORMAT:
        raise InputError(f"This graph is in format {newest}, and we know only {_FORMAT}. Upgrade swaygraph.")
    return {record["label"]: Schema(*(record[field.name] for field in fields(Schema))) for record in records}


def require_no_clash(database: Database) -> None:
    """Stop if our properties could overwrite the owner's, or a new prefix would strand our own."""
    label, prefix = database.schema.label, database.schema.prefix
    installed = installations(database).get(label)
    if installed is None:
        _require_unused(database, OUR_PROPERTIES)
    elif installed.prefix != prefix:
        raise InputError(
            f"swaygraph is installed on :{label} with the prefix {installed.prefix!r}, not {prefix!r}. "
            "Use that prefix, or run `swaygraph uninstall` first."
        )


def claimed_properties(database: Database) -> list[str]:
    """The user properties that we have written, without their prefix. Only these are ever removed."""
    return [name for (name,) in database.read(_CLAIMED)]


def claim_properties(database: Database, names: Iterable[str]) -> None:
    """Call this before writing them: the owner may have begun to use a name since `install`."""
    if new := sorted(set(names) - set(claimed_properties(database))):
        _require_unused(database, new)
        database.write(_CLAIM, names=new)


def drop_record(database: Database) -> None:
    database.write("MATCH (ours:Swaygraph|SwaygraphRun {label: 'User'}) DETACH DELETE ours")
    if not installations(database):
        database.define("DROP CONSTRAINT swaygraph_installation IF EXISTS")


def _require_unused(database: Database, names: Iterable[str]) -> None:
    label, prefix = database.schema.label, database.schema.prefix
    in_use = {name for (name,) in database.read(_IN_USE, names=[prefix + name for name in names])}
    # Claims are read second, since another process may have claimed and written during the scan.
    if clashes := in_use - {prefix + name for name in claimed_properties(database)}:
        raise InputError(
            f"Your :{label} nodes already have {', '.join(sorted(clashes))}, which swaygraph would "
            "overwrite. Nothing was written. Give its properties a prefix, like --prefix sway_."
        )
