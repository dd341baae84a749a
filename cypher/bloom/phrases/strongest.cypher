// Strongest influence
// The edges whose intervals start highest.
MATCH path = (:User)-[edge:INFLUENCES {swaygraph: 'User'}]->()
RETURN path ORDER BY edge.low DESC LIMIT 100
