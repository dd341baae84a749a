// Who depends on a single influencer?
// Parameters: $basis = "any", $limit = 20
MATCH (source)-[edge:INFLUENCES {swaygraph: 'User'}]->(user:User) WHERE $basis IN ['any', edge.basis]
WITH user, collect(DISTINCT source) AS sources, max(edge.weight) AS weight WHERE size(sources) = 1
WITH user, sources[0] AS source, weight
RETURN user.id AS user, source.id AS influencer, weight, source.quietDays AS influencerQuietDays
ORDER BY weight DESC, user LIMIT $limit
