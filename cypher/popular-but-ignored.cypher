// Who has many friends and moves nobody?
// Users with no estimate are left out: nothing is known about them.
// Parameters: $basis = "any", $limit = 20
MATCH (user:User)
WHERE coalesce(user.influenceDegree, user.loginImpact) IS NOT NULL AND NOT EXISTS {
  (user)-[edge:INFLUENCES {swaygraph: 'User'}]->() WHERE $basis IN ['any', edge.basis]
}
WITH user, COUNT {
  MATCH (user)-[friendship:FRIENDS_WITH]-(friend:User) WHERE friend <> user RETURN DISTINCT friend
} AS friends
WHERE friends > 0
RETURN user.id AS user, friends, user.dailyLogins AS dailyLogins
ORDER BY friends DESC, user LIMIT $limit
