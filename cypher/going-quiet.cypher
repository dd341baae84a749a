// Which influential users are going quiet?
// Those with no event for $days days, by the sum of their outgoing weights.
// Parameters: $days = 7, $basis = "any", $limit = 20
MATCH (user:User) WHERE user.quietDays >= $days
MATCH (user)-[edge:INFLUENCES {swaygraph: 'User'}]->(target) WHERE $basis IN ['any', edge.basis]
RETURN user.id AS user, user.quietDays AS quietDays, count(DISTINCT target) AS moves, sum(edge.weight) AS sway
ORDER BY sway DESC, user LIMIT $limit
