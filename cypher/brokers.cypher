// Through whom does influence pass?
// Run `swaygraph centrality` first.
// Parameters: $limit = 20
MATCH (user:User) WHERE user.influenceBetweenness > 0
RETURN user.id AS user, user.influenceBetweenness AS betweenness, user.influencePageRank AS pageRank,
       user.influenceCommunity AS community
ORDER BY betweenness DESC, user LIMIT $limit
