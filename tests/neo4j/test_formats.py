"""What an earlier release wrote to Neo4j is still read, continued and removed."""

from swaygraph.connector.library import run_query
from swaygraph.connector.publisher import Written
from tests.neo4j.owner import influences, users

# As the first release leaves a graph. Never rewrite it.
FORMAT_1 = """
MATCH (a:User {id: 'a'}), (b:User {id: 'b'})
CREATE (a)-[:INFLUENCES {basis: 'cascades', weight: 0.25, low: 0.125, high: 0.5, confidence: 0.75,
                         evidence: 12, updatedAt: datetime('2025-01-01T00:00:00Z'), swaygraph: 'User'}]->(b),
       (:Swaygraph {label: 'User', format: 1, key: 'id', relationship: 'FRIENDS_WITH', prefix: 'sway_',
                    claimed: ['influenceDegree'], revision: '3f0c1a52-8a55-4a3b-9d0e-6f1d2c7b9e11'}),
       (:SwaygraphRun {label: 'User', model: 'robust', publishedAt: datetime('2025-01-01T00:00:00Z')})
SET a.sway_influenceDegree = 2.0
"""


def test_a_graph_of_format_1_is_recognised_as_ours(owner):
    owner.drop_schema()
    owner.add_users("a", "b")
    before = owner.everything()
    owner.run(FORMAT_1)

    assert run_query(owner.graph(), "influencers-of", user="b")["weight"].to_list() == [0.25]
    assert owner.publish(influences(("a", "b", 0.25)), users(a=2.0), prefix="sway_") == Written()
    assert owner.command("uninstall", "--yes").exit_code == 0
    assert owner.everything() == before
