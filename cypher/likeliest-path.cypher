// What is the likeliest path from one user to another?
// One row a step. The chance is the product of the weights so far, each capped at 1.
// Exact wherever the likeliest path has at most $hops steps.
// Parameters: $source, $target, $basis = "any", $hops = 8
MATCH (source:User {id: $source}), (target:User {id: $target}) WHERE source <> target
MATCH shortest = shortestPath((source)-[:INFLUENCES*..30]->(target))
WHERE all(edge IN relationships(shortest) WHERE edge.swaygraph = 'User' AND $basis IN ['any', edge.basis])

// A likelier path than the shortest has a middle edge, with a chance of at least `least` on either side.
WITH source, target, shortest, 0.999 * sqrt(reduce(chance = 1.0, edge IN relationships(shortest) |
  chance * CASE WHEN edge.weight < 1 THEN edge.weight ELSE 1.0 END)) AS least
UNWIND [true, false] AS forward

// Grow the best way to each user, from both ends. Going forward, a way may end with the middle edge.
UNWIND reduce(
  ways = [{tip: CASE WHEN forward THEN source ELSE target END, chance: 1.0, edges: []}],
  hop IN range(0, $hops - 1) | COLLECT {
    UNWIND ways AS way
    UNWIND [way] + COLLECT {
      UNWIND CASE WHEN size(way.edges) = hop AND way.chance >= least THEN [way.tip] ELSE [] END AS tip
      UNWIND CASE WHEN forward THEN [(tip)-[out:INFLUENCES]->() | out] ELSE [(tip)<-[into:INFLUENCES]-() | into] END AS edge
      WITH edge, way.chance * CASE WHEN edge.weight < 1 THEN edge.weight ELSE 1.0 END AS chance
      WHERE (forward OR chance >= least) AND edge.swaygraph = 'User' AND $basis IN ['any', edge.basis]
      RETURN {tip: CASE WHEN forward THEN endNode(edge) ELSE startNode(edge) END, chance: chance, edges: way.edges + edge}
    } AS grown
    WITH grown.tip AS user, max([grown.chance, -size(grown.edges), grown]) AS best
    RETURN best[2]
  }
) AS half

WITH shortest, half.tip AS middle, collect(half) AS halves
WITH shortest, max(CASE WHEN size(halves) = 2 THEN [
  halves[0].chance * halves[1].chance, -size(halves[0].edges + halves[1].edges), halves[0].edges + reverse(halves[1].edges)
] END) AS best
WITH coalesce(best[2], relationships(shortest)) AS edges
UNWIND range(1, size(edges)) AS step
WITH step, edges[step - 1] AS edge, edges[..step] AS walked
RETURN step, startNode(edge).id AS source, endNode(edge).id AS target, edge.basis AS basis, edge.weight AS weight,
       reduce(chance = 1.0, past IN walked | chance * CASE WHEN past.weight < 1 THEN past.weight ELSE 1.0 END) AS chance
ORDER BY step
