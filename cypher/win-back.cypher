// Who could bring this lapsing user back?
// Their influencers who were themselves active within $days days.
// Parameters: $user, $days = 7, $limit = 20
MATCH (friend)-[edge:INFLUENCES {swaygraph: 'User'}]->(:User {id: $user})
WHERE friend.quietDays < $days
WITH friend, edge ORDER BY edge.weight DESC, friend.id, edge.basis LIMIT $limit
RETURN friend.id AS friend, edge.basis AS basis, edge.weight AS weight, edge.confidence AS confidence,
       friend.quietDays AS quietDays, friend.dailyLogins AS dailyLogins
