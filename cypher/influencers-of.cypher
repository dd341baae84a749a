// Who influences this user?
// Parameters: $user, $basis = "any", $limit = 20
MATCH (source)-[edge:INFLUENCES {swaygraph: 'User'}]->(:User {id: $user})
WHERE $basis = 'any' OR edge.basis = $basis
WITH source, edge ORDER BY edge.weight DESC, source.id, edge.basis LIMIT $limit
RETURN source.id AS influencer, edge.basis AS basis, edge.weight AS weight,
       edge.low AS low, edge.high AS high, edge.confidence AS confidence
