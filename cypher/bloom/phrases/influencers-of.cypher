// Who influences $user
// The strongest edges into one user.
MATCH path = ()-[edge:INFLUENCES {swaygraph: 'User'}]->(:User {id: $user})
RETURN path ORDER BY edge.weight DESC LIMIT 50
