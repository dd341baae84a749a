// Who influences the influential?
// The edges are reversed: along them, PageRank would rank the most influenced.
// Parameters: $basis = "cascades", $limit = 20
MATCH (source:User)-[edge:INFLUENCES {swaygraph: 'User', basis: $basis}]->(target:User)
WITH gds.graph.project(randomUUID(), target, source, {relationshipProperties: {weight: edge.weight}}) AS graph
WHERE graph.nodeCount > 0
WITH graph, COLLECT {
  CALL gds.pageRank.stream(graph.graphName, {relationshipWeightProperty: 'weight', maxIterations: 200, tolerance: 1e-9})
  YIELD nodeId, score
  RETURN [nodeId, score] ORDER BY score DESC LIMIT $limit
} AS top
CALL gds.graph.drop(graph.graphName) YIELD graphName
UNWIND top AS row
RETURN gds.util.asNode(row[0]).id AS user, row[1] AS pageRank
