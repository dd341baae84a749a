// Whom does $user influence
// The strongest edges out of one user.
MATCH path = (:User {id: $user})-[edge:INFLUENCES {swaygraph: 'User'}]->()
RETURN path ORDER BY edge.weight DESC LIMIT 50
