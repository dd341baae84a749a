// Why does this edge exist?
// The rank is its place among the target's incoming edges of that basis.
// Parameters: $source, $target
MATCH (source:User {id: $source})-[edge:INFLUENCES {swaygraph: 'User'}]->(target:User {id: $target})
WITH target, edge, toString(round(100.0 * edge.weight, 1)) AS perHundred,
     toString(toInteger(100 * edge.confidence)) + '%' AS sure
RETURN edge.basis AS basis, edge.weight AS weight, edge.low AS low, edge.high AS high,
       edge.confidence AS confidence, edge.evidence AS evidence,
       1 + COUNT {
         (target)<-[rival:INFLUENCES {swaygraph: 'User', basis: edge.basis}]-() WHERE rival.weight > edge.weight
       } AS rank,
       CASE edge.basis
         WHEN 'logins' THEN 'Over ' + edge.evidence + ' days, 100 log-ins of the source brought about '
           + perHundred + ' of the target. The chance that this friend matters is ' + sure + '.'
         ELSE 'Judged on ' + edge.evidence + ' attempts, the source passes on ' + perHundred
           + ' of 100 cascades. The chance that it passed on at least one is ' + sure + '.'
       END AS why,
       edge.updatedAt AS updatedAt
ORDER BY basis
