import json
import os
import re
from collections import defaultdict
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from neo4j.graph import Node
from neo4j.graph import Path as GraphPath

from swaygraph.cli.main import main
from tests.neo4j.owner import influences
from tests.neo4j.village import ODD_NAMES, build_village

REAL_EXPORT = os.environ.get("SWAYGRAPH_TEST_BLOOM_EXPORT")
EXPORTED_KEYS = {
    "": "name id categories labels relationshipTypes palette createdAt lastEditedAt templates sceneActions "
    "hiddenRelationshipTypes hideUncategorisedData type maxLimitToastMsgEnabled parentPerspectiveId metadata "
    "version",
    ".categories[]": "id name labels properties createdAt lastEditedAt color size icon textSize textAlign "
    "captions captionKeys styleRules",
    ".relationshipTypes[]": "id name properties color size textSize textAlign captions captionKeys "
    "styleRules",
    ".templates[]": "name id createdAt text cypher isUpdateQuery isWriteTransactionChecked params "
    "hasCypherErrors",
    ".sceneActions[]": "name id createdAt cypher isUpdateQuery isWriteTransactionChecked categories "
    "relationshipTypes hasCypherErrors",
}

SHOWN = {
    "Top influencers": "ada bo cy di",
    "Who drives log-ins": "ada bo di eve",
    "Who influences $user": "ada bo cy",
    "Whom does $user influence": "cy di",
    "Mutual influence": "ada bo",
    "Influencers going quiet": "cy di eve",
    "Strongest influence": "ada bo cy di eve",
    "Show who moves them": "ada bo cy di eve",
    "Show whom they move": "cy di",
    "Show the friends they do not move": "ada bo cy di eve pop",
    "Show influence among them": "cy di",
}


@pytest.fixture
def offline():
    return json.loads(CliRunner().invoke(main, ["bloom", "--label", "Person", "--out", "-"]).stdout)


def shape(value, place="", found=None):
    """For each place in a document, the sets of keys or the types that occur there."""
    found = defaultdict(set) if found is None else found
    if isinstance(value, list):
        for item in value:
            shape(item, f"{place}[]", found)
    elif place == ".labels":
        shape(list(value.values()), place + "*", found)
    elif isinstance(value, dict):
        found[place].add(frozenset(value) - {"sha"})
        for key, item in value.items():
            shape(item, f"{place}.{key}", found)
    else:
        found[place].add(int if type(value) is float else type(value))
    return found


def test_the_perspective_has_the_shape_of_an_export(offline):
    """Set SWAYGRAPH_TEST_BLOOM_EXPORT to a file exported by Bloom, to compare every key and type too."""
    ours = shape(offline)

    assert {place: ours[place] for place in EXPORTED_KEYS} == {
        place: {frozenset(keys.split())} for place, keys in EXPORTED_KEYS.items()
    }
    if REAL_EXPORT:
        real = shape(json.loads(Path(REAL_EXPORT).read_text()))
        assert {place: kinds for place, kinds in ours.items() if not kinds <= real[place]} == {}


def test_the_perspective_has_what_an_import_needs(offline):
    (category,) = offline["categories"]
    rules = offline["relationshipTypes"][-1]["styleRules"]

    assert category["labels"] == list(offline["labels"]) == ["Person"]
    assert [caption["key"] for caption in category["captions"]] == ["id"]
    assert all(kind["size"] for kind in offline["relationshipTypes"])
    assert all(offline["metadata"][name] for name in ("pathSegments", "indexes"))
    assert [(rule["basedOn"], rule["conditionValue"]) for rule in rules] == [
        *(("weight_number", least) for least in ("0.3", "0.1", "0.0")),
        *(("basis_string", basis) for basis in ("cascades", "logins")),
    ]


def test_each_phrase_and_action_shows_the_right_users(owner_on_each_release):
    owner = owner_on_each_release
    build_village(owner, ODD_NAMES)
    owner.command("bloom")
    perspective = json.loads(Path("swaygraph-perspective.json").read_text())
    ((selected,),) = owner.run("MATCH (n) WHERE n.`member id` IN ['cy', 'di'] RETURN collect(elementId(n))")

    def shown(entry):
        rows = owner.run(entry["cypher"], user="cy", source="bo", target="di", nodes=selected)
        paths = [value for row in rows for value in row if isinstance(value, GraphPath)]
        nodes = [value for row in rows for value in row if isinstance(value, Node)]
        return " ".join(
            sorted({node["member id"] for node in nodes + [n for path in paths for n in path.nodes]})
        )

    found = {
        entry.get("text", entry["name"]): shown(entry)
        for entry in perspective["templates"] + perspective["sceneActions"]
    }
    chain = "Shortest chain from $source to $target"
    assert found.pop(chain) in ("ada bo di", "bo cy di")
    assert found == SHOWN
    for phrase in perspective["templates"]:
        assert [parameter["name"] for parameter in phrase["params"]] == re.findall(r"\$\w+", phrase["text"])


def test_users_are_sized_by_what_their_graph_holds(owner):
    owner.add_users(*range(101))
    impact = pl.select(user=pl.int_range(101), loginImpact=pl.int_range(101) + 1.0)
    owner.publish(influences(), impact, prefix="my")

    perspective = json.loads(owner.command("bloom", "--out", "-").stdout)

    rules = perspective["categories"][0]["styleRules"]
    assert [(rule["basedOn"], rule["conditionValue"], rule["size"]) for rule in rules] == [
        ("myloginImpact_number", "100.0", 4),
        ("myloginImpact_number", "91.0", 2),
        ("myloginImpact_number", "51.0", 1),
    ]
    assert {p["dataType"] for phrase in perspective["templates"] for p in phrase["params"]} == {"Integer"}
