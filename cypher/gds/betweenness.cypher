// Who lies on the likeliest paths?
// GDS takes a weight as a distance, so it gets -ln(weight): the shortest path is then the likeliest.
// Parameters: $basis = "cascades", $limit = 20
MATCH (source:User)-[edge:INFLUENCES {swaygraph: 'User', basis: $basis}]->(target:User) WHERE edge.weight > 0
WITH source, target, -log(CASE WHEN edge.weight < 0.999999 THEN edge.weight ELSE 0.999999 END) AS distance
WITH gds.graph.project(randomUUID(), source, target, {relationshipProperties: {distance: distance}}) AS graph
WHERE graph.nodeCount > 0
WITH graph, COLLECT {
  CALL gds.betweenness.stream(graph.graphName, {relationshipWeightProperty: 'distance'})
  YIELD nodeId, score
  RETURN [nodeId, score] ORDER BY score DESC LIMIT $limit
} AS top
CALL gds.graph.drop(graph.graphName) YIELD graphName
UNWIND top AS row
RETURN gds.util.asNode(row[0]).id AS user, row[1] AS betweenness
