// Show who moves them
MATCH path = ()-[edge:INFLUENCES {swaygraph: 'User'}]->(user:User) WHERE elementId(user) IN $nodes
RETURN path ORDER BY edge.weight DESC LIMIT 100
