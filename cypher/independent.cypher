// Who acts independently?
// Active users who have friends, none of whom is seen to move them. The busiest come first.
// Parameters: $basis = "any", $limit = 20
MATCH (user:User)
WHERE user.quietDays IS NOT NULL
  AND EXISTS { (user)-[friendship:FRIENDS_WITH]-(:User) }
  AND NOT EXISTS { (user)<-[edge:INFLUENCES {swaygraph: 'User'}]-() WHERE $basis IN ['any', edge.basis] }
RETURN user.id AS user, user.dailyLogins AS dailyLogins, user.quietDays AS quietDays,
       user.influentialFriends AS influentialFriends
ORDER BY coalesce(dailyLogins, 0) DESC, quietDays, user LIMIT $limit
