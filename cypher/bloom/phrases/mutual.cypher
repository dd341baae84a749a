// Mutual influence
// The pairs who move each other most.
MATCH path = (user:User)-[forth:INFLUENCES {swaygraph: 'User'}]->()-[back:INFLUENCES {swaygraph: 'User'}]->(user)
WHERE forth.basis = back.basis AND forth.weight >= back.weight
RETURN path ORDER BY back.weight DESC LIMIT 50
