// Which circles of influence are there, and who leads each?
// The leader has the highest PageRank. Run `swaygraph centrality` first.
// Parameters: $limit = 20
MATCH (user:User) WHERE user.influenceCommunity IS NOT NULL
WITH user.influenceCommunity AS community, count(user) AS members, max([user.influencePageRank, user.id]) AS top
RETURN community, members, top[1] AS leader, top[0] AS pageRank
ORDER BY members DESC, community LIMIT $limit
