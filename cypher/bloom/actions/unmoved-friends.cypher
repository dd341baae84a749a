// Show the friends they do not move
MATCH path = (user:User)-[friendship:FRIENDS_WITH]-(friend:User)
WHERE elementId(user) IN $nodes AND NOT EXISTS { (user)-[:INFLUENCES {swaygraph: 'User'}]->(friend) }
RETURN path LIMIT 100
