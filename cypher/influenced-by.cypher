// Whom does this user influence?
// Parameters: $user, $basis = "any", $limit = 20
MATCH (:User {id: $user})-[edge:INFLUENCES {swaygraph: 'User'}]->(target)
WHERE $basis = 'any' OR edge.basis = $basis
WITH target, edge ORDER BY edge.weight DESC, target.id, edge.basis LIMIT $limit
RETURN target.id AS user, edge.basis AS basis, edge.weight AS weight,
       edge.low AS low, edge.high AS high, edge.confidence AS confidence
