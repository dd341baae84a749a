// Who has few friends and moves them a lot?
// Sway is the sum of a user's outgoing weights.
// Parameters: $maxFriends = 20, $basis = "any", $limit = 20
MATCH (user:User)-[edge:INFLUENCES {swaygraph: 'User'}]->(target) WHERE $basis IN ['any', edge.basis]
WITH user, count(DISTINCT target) AS moves, sum(edge.weight) AS sway WHERE moves <= $maxFriends
WITH user, moves, sway, COUNT {
  MATCH (user)-[friendship:FRIENDS_WITH]-(friend:User) WHERE friend <> user RETURN DISTINCT friend
} AS friends
WHERE friends <= $maxFriends
RETURN user.id AS user, friends, moves, sway
ORDER BY sway DESC, user LIMIT $limit
