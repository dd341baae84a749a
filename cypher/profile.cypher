// What is known about this user?
// Parameters: $user
MATCH (user:User {id: $user})
RETURN user.id AS user,
       COUNT { MATCH (user)-[:INFLUENCES {swaygraph: 'User'}]->(other) RETURN DISTINCT other } AS moves,
       COUNT { MATCH (user)<-[:INFLUENCES {swaygraph: 'User'}]-(other) RETURN DISTINCT other } AS movedBy,
       user.influenceDegree AS influenceDegree, user.loginImpact AS loginImpact,
       user.susceptibility AS susceptibility, user.influentialFriends AS influentialFriends,
       user.dailyLogins AS dailyLogins, user.quietDays AS quietDays, user.activityTrend AS activityTrend
