// How does influence flow between segments?
// $segment names a user property, like "country". By default it is the community of `swaygraph centrality`.
// Parameters: $segment = "", $basis = "any", $limit = 50
MATCH (source:User)-[edge:INFLUENCES {swaygraph: 'User'}]->(target:User) WHERE $basis IN ['any', edge.basis]
RETURN CASE $segment WHEN '' THEN source.influenceCommunity ELSE source[$segment] END AS fromSegment,
       CASE $segment WHEN '' THEN target.influenceCommunity ELSE target[$segment] END AS toSegment,
       count(edge) AS edges, sum(edge.weight) AS sway
ORDER BY sway DESC, fromSegment, toSegment LIMIT $limit
