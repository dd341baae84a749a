"""Seven users whose every answer can be worked out on paper."""

import polars as pl

from tests.neo4j.owner import influences

ODD_NAMES = {"label": "Forum `Member`", "key": "member id", "relationship": "IS CLOSE-TO", "prefix": "our "}

FRIENDS = {
    "pop": ["ada", "bo", "cy", "di", "eve", "ghost"],
    "ada": ["bo", "cy", "di"],
    "bo": ["ada", "cy"],
    "cy": ["di"],
    "eve": ["di"],
}
EDGES = influences(
    ("ada", "bo", 0.8),
    ("bo", "ada", 0.2),
    ("bo", "cy", 0.5),
    ("ada", "cy", 0.1),
    ("cy", "di", 0.25),
    ("ada", "di", 0.05),
    ("ada", "bo", 0.3, "logins"),
    ("eve", "di", 1.5, "logins"),
)
USERS = pl.DataFrame(
    {
        "user": ["ada", "bo", "cy", "di", "eve", "pop"],
        "influenceDegree": [2.5, 1.8, 1.25, 1.0, 1.0, 1.0],
        "influenceDegreeError": [0.01, 0.01, 0.01, 0.0, 0.0, 0.0],
        "loginImpact": [0.3, 0.0, 0.0, 0.0, 1.5, 0.0],
        "dailyLogins": [3.0, 2.0, 1.0, 0.5, 1.0, 5.0],
        "quietDays": [0, 1, 9, 30, 20, 0],
        "activityTrend": [2.0, 1.0, 1.1, 0.0, 0.5, 3.0],
    }
)
CENTRALITIES = pl.DataFrame(
    {
        "user": ["ada", "bo", "cy", "di"],
        "influencePageRank": [0.9, 0.5, 0.3, 0.15],
        "influenceBetweenness": [0.0, 2.0, 0.0, 0.0],
        "influenceCommunity": [0, 0, 1, 1],
    }
)


def build_village(owner, names):
    """Ada has a second label and a home town. The owner's own INFLUENCES from Pop must show in no answer."""
    label, key, relationship = (
        "`" + names.get(setting, default).replace("`", "``") + "`"
        for setting, default in (("label", "User"), ("key", "id"), ("relationship", "FRIENDS_WITH"))
    )
    owner.run(
        f"UNWIND keys($friends) AS user UNWIND $friends[user] AS friend MERGE (a:{label} {{{key}: user}}) "
        f"MERGE (b:{label} {{{key}: friend}}) CREATE (a)-[:{relationship}]->(b)",
        friends=FRIENDS,
    )
    owner.run(
        f"MATCH (ada {{{key}: 'ada'}}), (pop {{{key}: 'pop'}}) SET ada:Admin, ada.`home town` = 'Oslo' "
        "CREATE (pop)-[:INFLUENCES {basis: 'cascades', weight: 0.99, low: 0.99}]->(ada), "
        "(ada)-[:INFLUENCES {basis: 'cascades', weight: 0.99, low: 0.99}]->(pop)"
    )
    owner.publish(EDGES, USERS, **names)
    owner.publisher(**names).write_properties(CENTRALITIES)
