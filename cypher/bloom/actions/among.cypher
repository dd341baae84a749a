// Show influence among them
MATCH path = (source:User)-[:INFLUENCES {swaygraph: 'User'}]->(target)
WHERE elementId(source) IN $nodes AND elementId(target) IN $nodes
RETURN path LIMIT 500
