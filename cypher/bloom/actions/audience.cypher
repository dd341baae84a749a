// Show whom they move
MATCH path = (user:User)-[edge:INFLUENCES {swaygraph: 'User'}]->() WHERE elementId(user) IN $nodes
RETURN path ORDER BY edge.weight DESC LIMIT 100
