"""Builds a Bloom perspective. Its format has no published schema, so this follows a Bloom 2.21 export."""

import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from swaygraph.connector.database import Database
from swaygraph.connector.nodes import Nodes
from swaygraph.connector.schema import EDGE_VALUES, OUR_PROPERTIES, Schema
from swaygraph.cypher.queries import Query, queries

Json = dict[str, Any]

_USERS = 1  # the id of our one category
_USER_COLOR, _FRIENDSHIP_COLOR = "#57C7E3", "#D9D9D9"
_BASIS_COLORS = {"cascades": "#F16667", "logins": "#4C8EDA"}
_SIZES = (4, 2, 1)
_USER_QUANTILES = (0.99, 0.9, 0.5)
_WEIGHT_TIERS = (0.3, 0.1, 0.0)


@dataclass(frozen=True)
class Look:
    """How users are found and sized. The defaults suit a graph that holds no estimates yet."""

    numeric_keys: bool = False
    sized_by: str = "influenceDegree"
    tiers: Sequence[float] = (20.0, 5.0, 2.0)

    @classmethod
    def of(cls, database: Database) -> Self:
        nodes = Nodes.read(database, properties=("influenceDegree", "loginImpact")).frame.filter("chosen")
        numeric = not nodes.is_empty() and bool(nodes["numeric"].all())
        for name, nobody in (("influenceDegree", 1), ("loginImpact", 0)):
            values = nodes[name].filter(nodes[name] > nobody)
            if len(values):
                return cls(numeric, name, [values.quantile(share) or 0.0 for share in _USER_QUANTILES])
        return cls(numeric)


def perspective(schema: Schema, look: Look) -> Json:
    now = int(time.time() * 1000)
    dates = {"createdAt": now, "lastEditedAt": now}
    properties = {schema.key: "bigint" if look.numeric_keys else "string"}
    properties |= {schema.prefix + name: _data_type(kind) for name, kind in OUR_PROPERTIES.items()}
    types = {
        schema.relationship: _relationship_type(schema.relationship, {}, []),
        "INFLUENCES": _influences(),
    }
    phrases, actions = queries("bloom/phrases").values(), queries("bloom/actions").values()
    return {
        "name": f"Influence among {schema.label} nodes",
        "id": str(uuid.uuid4()),
        "categories": [_category(schema, look, properties) | dates],
        "labels": {schema.label: _property_list(schema.label, properties)},
        "relationshipTypes": list(types.values()),
        "palette": {"colors": [_USER_COLOR, *_BASIS_COLORS.values(), _FRIENDSHIP_COLOR], "currentIndex": 1},
        **dates,
        "templates": [_phrase(query, schema, look, now + place) for place, query in enumerate(phrases)],
        "sceneActions": [_action(query, schema, now) for query in actions],
        "hiddenRelationshipTypes": [],
        "hideUncategorisedData": True,
        "type": "STANDARD_PERSPECTIVE",
        "maxLimitToastMsgEnabled": False,
        "parentPerspectiveId": None,
        "metadata": {
            "pathSegments": [
                {"source": schema.label, "relationshipType": name, "target": schema.label} for name in types
            ],
            "indexes": [
                {
                    "label": schema.label,
                    "type": "native",
                    "propertyKeys": [{"key": schema.key, "metadataProp": False}],
                }
            ],
        },
        "version": "2.21.0",
    }


def _category(schema: Schema, look: Look, properties: Mapping[str, str]) -> Json:
    return {
        "id": _USERS,
        "name": schema.label,
        "labels": [schema.label],
        "properties": [
            {"name": name, "exclude": False, "dataType": kind} for name, kind in properties.items()
        ],
        "icon": "no-icon",
        # One null property blanks a whole caption, and only the key is on every user.
        **_style(_USER_COLOR, 0.5, _caption(schema.key, "property") | {"isGdsData": False}),
        "captionKeys": [schema.key],
        "styleRules": list(_size_rules(schema.prefix + look.sized_by, look.tiers)),
    }


def _influences() -> Json:
    properties = {name: _data_type(kind) for name, kind in EDGE_VALUES.items()}
    colors = [
        _rule("basis_string", "equals", basis) | {"applyColor": True, "color": color}
        for basis, color in _BASIS_COLORS.items()
    ]
    rules = [*_size_rules("weight", _WEIGHT_TIERS), *colors]
    return _relationship_type("INFLUENCES", properties | {"basis": "string", "updatedAt": "DateTime"}, rules)


def _relationship_type(name: str, properties: Mapping[str, str], rules: list[Json]) -> Json:
    return {
        "id": name,
        "name": name,
        "properties": _property_list(name, properties),
        **_style(_FRIENDSHIP_COLOR, 1, _caption(name, "relationship")),
        "captionKeys": [],
        "styleRules": rules,
    }


def _phrase(query: Query, schema: Schema, look: Look, now: int) -> Json:
    parameter = {
        "dataType": "Integer" if look.numeric_keys else "String",
        "suggestions": "none",
        **dict.fromkeys(("cypher", "suggestionLabel", "suggestionProp")),
        "suggestionBoolean": False,
        "collapsed": False,
    }
    parameters = [{"name": f"${name}", **parameter} for name in query.required]
    return {"name": query.notes, "id": f"tmpl:{now}", "text": query.summary, "params": parameters} | _runs(
        query, schema, now
    )


def _action(query: Query, schema: Schema, now: int) -> Json:
    scope = {"categories": [_USERS], "relationshipTypes": None}
    return {"name": query.summary, "id": str(uuid.uuid4()), **scope, **_runs(query, schema, now)}


def _runs(query: Query, schema: Schema, now: int) -> Json:
    flags = dict.fromkeys(("isUpdateQuery", "isWriteTransactionChecked", "hasCypherErrors"), False)
    return {"createdAt": now, "cypher": schema.adapt(query.statement).strip(), **flags}


def _size_rules(name: str, tiers: Sequence[float]) -> Iterator[Json]:
    """Highest first, since the first rule that fits is the one applied."""
    for size, least in zip(_SIZES, tiers, strict=True):
        yield _rule(f"{name}_number", "greater-than-or-equal-to", str(least)) | {
            "applySize": True,
            "size": size,
        }


def _rule(based_on: str, condition: str, value: str) -> Json:
    """A rule that applies nothing yet. An export also holds the unused fields of range rules."""
    return {
        "id": f"rule:{uuid.uuid4().int % 10**13}",
        "type": "single",
        "basedOn": based_on,
        "condition": condition,
        "conditionValue": value,
        **dict.fromkeys(("applyColor", "applySize", "applyCaption", "isTimeZoneConvertEnabled"), False),
        **_style(_USER_COLOR, 1),
        **dict.fromkeys(("minColor", "midColor", "maxColor"), _USER_COLOR),
        **dict.fromkeys(("minPoint", "maxPoint"), "unprocessed"),
        **dict.fromkeys(("minColorValue", "maxColorValue", "minSizeValue", "maxSizeValue"), ""),
        "minSize": 1,
        "maxSize": 2,
        "selectedTimeZone": "Z",
        "valuesMapper": [],
        "existingValues": [],
        "rangeValue": None,
    }


def _style(color: str, size: float, *captions: Json) -> Json:
    return {"color": color, "size": size, "textSize": 1, "textAlign": "top", "captions": list(captions)}


def _caption(key: str, kind: str) -> Json:
    return {"key": key, "type": kind, "isCaption": True, "inTooltip": True, "styles": []}


def _property_list(owner: str, properties: Mapping[str, str]) -> list[Json]:
    return [{"propertyKey": name, "type": owner, "dataType": kind} for name, kind in properties.items()]


def _data_type(kind: pl.DataType) -> str:
    return "bigint" if kind.is_integer() else "number"
