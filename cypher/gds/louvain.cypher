// Which circle of influence is each user in?
// Direction is dropped, and the weights of both directions add up.
// Parameters: $basis = "cascades"
MATCH (source:User)-[edge:INFLUENCES {swaygraph: 'User', basis: $basis}]->(target:User)
WITH gds.graph.project(
  randomUUID(), source, target, {relationshipProperties: {weight: edge.weight}}, {undirectedRelationshipTypes: ['*']}
) AS graph
WHERE graph.nodeCount > 0
WITH graph, COLLECT {
  CALL gds.louvain.stream(graph.graphName, {relationshipWeightProperty: 'weight'})
  YIELD nodeId, communityId
  RETURN [nodeId, communityId]
} AS members
CALL gds.graph.drop(graph.graphName) YIELD graphName
UNWIND members AS row
RETURN gds.util.asNode(row[0]).id AS user, row[1] AS community
ORDER BY community, user
