"""Runs the Cypher library on the owner's graph."""

import math
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import polars as pl
from neo4j.time import DateTime

from swaygraph.connector.database import Database, Transaction
from swaygraph.connector.graph import Graph
from swaygraph.connector.installation import installations
from swaygraph.connector.nodes import Nodes
from swaygraph.connector.schema import Schema, literal
from swaygraph.core.errors import InputError
from swaygraph.cypher.queries import Query, queries

_LARGEST_NUMBER = 2**31 - 1
_HAS_PROPERTY = "MATCH (user:User) WHERE user[$name] IS NOT NULL RETURN true LIMIT 1"


def find_query(name: str) -> Query:
    known = queries() | {f"gds/{recipe}": query for recipe, query in queries("gds").items()}
    name = name.removesuffix(".cypher").replace("_", "-")
    if name not in known:
        guess = "".join(f"Did you mean {guess}? " for guess in get_close_matches(name, known, n=1))
        raise InputError(f"There is no query {name!r}. {guess}`swaygraph query` lists them.")
    return known[name]


def run_query(graph: Graph, name: str, /, **given: Any) -> pl.DataFrame:
    """The answer of a library query. Parameters may be given as text."""
    query, database = find_query(name), as_installed(graph.database)
    parameters = parameters_for(query, given, database)

    def answer(transaction: Transaction) -> pl.DataFrame:
        result = transaction.run(query.statement, **parameters)
        rows = result.values()
        return pl.DataFrame(
            [_column(key, [row[place] for row in rows]) for place, key in enumerate(result.keys())]
        )

    return database.reading(answer)


def pasteable(graph: Graph, name: str, /, **given: Any) -> str:
    """A library query and its parameters, as Neo4j Browser and cypher-shell take them."""
    query, database = find_query(name), as_installed(graph.database)
    values = ", ".join(
        f"{key}: {literal(value)}" for key, value in parameters_for(query, given, database).items()
    )
    return f":param {{{values}}};\n" * bool(values) + database.schema.adapt(query.statement).strip() + ";"


def as_installed(database: Database) -> Database:
    """In the names that were installed, so that readers need not repeat the settings."""
    installed = installations(database)
    if len(installed) == 1 and database.schema == Schema():
        return replace(database, schema=installed.popitem()[1])
    return replace(database, schema=installed.get(database.schema.label, database.schema))


def parameters_for(query: Query, given: Mapping[str, Any], database: Database) -> dict[str, Any]:
    names = [*query.required, *query.defaults]
    if unknown := [name for name in given if name not in names]:
        raise InputError(
            f"{query.name} has no parameter {unknown[0]!r}. It takes {', '.join(names) or 'none'}."
        )
    if missing := [name for name in query.required if name not in given]:
        raise InputError(f"{query.name} needs a user's id. Add --param {missing[0]}=ID.")
    optional = {
        name: _like(default, name, given.get(name, default)) for name, default in query.defaults.items()
    }
    bases = sorted({query.defaults.get("basis", "any"), "cascades", "logins"})
    if "basis" in optional and optional["basis"] not in bases:
        raise InputError(f"The parameter basis is {optional['basis']!r}. Give one of {', '.join(bases)}.")
    if (segment := optional.get("segment")) and not database.read(_HAS_PROPERTY, name=segment):
        raise InputError(f"No user has the property {segment!r}. Check its spelling and letter case.")
    return optional | {name: _stored_key(database, str(given[name])) for name in query.required}


def _like(default: str | float, name: str, value: Any) -> str | float:
    if isinstance(default, str):
        return str(value)
    try:
        number = type(default)(value)
    except ValueError:
        number = math.nan
    if not 0 <= number <= _LARGEST_NUMBER:
        raise InputError(f"The parameter {name} is {value!r}. Give a number from 0 up, like {default}.")
    return number


def _stored_key(database: Database, user: str) -> str | int:
    found = Nodes.read(database, pl.Series([user])).frame.filter("chosen")
    if found.is_empty():
        schema = database.schema
        raise InputError(
            f"No :{schema.label} has the {schema.key} {user!r}. Check the id, --label and --key."
        )
    return int(user) if found["numeric"][0] else user


def _column(name: str, values: list[Any]) -> pl.Series:
    plain = [_plain(value) for value in values]
    if len({type(value) for value in plain if value is not None}) > 1:  # keys of both types, for one
        plain = [None if value is None else str(value) for value in plain]
    return pl.Series(name, plain)


def _plain(value: object) -> object:
    if isinstance(value, DateTime):
        return value.to_native().isoformat(timespec="milliseconds")
    return value if value is None or isinstance(value, str | int | float) else str(value)
