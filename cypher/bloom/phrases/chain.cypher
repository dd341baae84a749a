// Shortest chain from $source to $target
// The fewest steps of influence that lead from one user to another.
MATCH (source:User {id: $source}), (target:User {id: $target}) WHERE source <> target
MATCH path = shortestPath((source)-[:INFLUENCES*..12]->(target))
WHERE all(edge IN relationships(path) WHERE edge.swaygraph = 'User')
RETURN path
