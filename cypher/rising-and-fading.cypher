// Which influencers are rising or fading?
// They cause more of others' actions as their own share of activity grows: change = sway x (activityTrend - 1).
// Parameters: $factor = 1.25, $basis = "any", $limit = 20
MATCH (user:User) WHERE user.activityTrend >= $factor OR user.activityTrend * $factor <= 1
MATCH (user)-[edge:INFLUENCES {swaygraph: 'User'}]->() WHERE $basis IN ['any', edge.basis]
WITH user, user.activityTrend AS activityTrend, sum(edge.weight) AS sway
RETURN user.id AS user, CASE WHEN activityTrend > 1 THEN 'rising' ELSE 'fading' END AS direction,
       activityTrend, sway, sway * (activityTrend - 1) AS change
ORDER BY abs(change) DESC, user LIMIT $limit
