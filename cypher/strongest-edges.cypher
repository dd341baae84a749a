// Which edges are surely the strongest?
// They are ranked by the low end of their interval.
// Parameters: $basis = "any", $limit = 20
MATCH (source:User)-[edge:INFLUENCES {swaygraph: 'User'}]->(target:User) WHERE $basis IN ['any', edge.basis]
WITH source, target, edge ORDER BY edge.low DESC, source.id, target.id, edge.basis LIMIT $limit
RETURN source.id AS source, target.id AS target, edge.basis AS basis, edge.weight AS weight,
       edge.low AS low, edge.high AS high, edge.evidence AS evidence
