// What is the likeliest path from one user to another?
// One row a step. The chance is the product of the weights so far, each capped at 1.
// The answer is exact if the likeliest path has at most $hops steps.
// Parameters: $source, $target, $basis = "any", $hops = 8
MATCH (source:User {id: $source}), (target:User {id: $target}) WHERE source <> target
MATCH fewest = shortestPath((source)-[:INFLUENCES*..30]->(target))
WHERE all(edge IN relationships(fewest) WHERE edge.swaygraph = 'User' AND $basis IN ['any', edge.basis])

// A path with a chance of reach^2 or more has a middle edge, and a chance of `reach` or more on each side.
// So halve `reach` until such a path turns up. The one with the fewest steps is the last resort.
WITH source, target, fewest, 0.999 * sqrt(reduce(chance = 1.0, edge IN relationships(fewest) |
  chance * CASE WHEN edge.weight < 1 THEN edge.weight ELSE 1.0 END)) AS lowest
UNWIND [halvings IN range(1, 20) WHERE 0.5 ^ halvings > lowest | 0.5 ^ halvings] + lowest AS reach
CALL (source, target, reach) {
  // From each end, grow the best way to every user within reach. Going forward, add the middle edge.
  UNWIND [true, false] AS forward
  UNWIND reduce(ways = [{tip: CASE WHEN forward THEN source ELSE target END, chance: 1.0, edges: []}],
    hop IN range(0, $hops - 1) | CASE WHEN none(way IN ways WHERE size(way.edges) = hop) THEN ways ELSE COLLECT {
      WITH ways + COLLECT {
        UNWIND ways AS way
        WITH way, way.tip AS tip WHERE size(way.edges) = hop AND way.chance >= reach
        MATCH (tip)-[edge:INFLUENCES]-(next) WHERE (startNode(edge) = tip) = forward
        WITH way, edge, next, way.chance * CASE WHEN edge.weight < 1 THEN edge.weight ELSE 1.0 END AS chance
        WHERE chance >= CASE WHEN forward THEN reach * reach ELSE reach END
          AND edge.swaygraph = 'User' AND $basis IN ['any', edge.basis]
        RETURN {tip: next, chance: chance, edges: way.edges + edge}
      } AS grown
      WITH COLLECT {
        UNWIND grown AS way RETURN way ORDER BY way.tip, way.chance DESC, size(way.edges)
      } AS sorted
      UNWIND range(0, size(sorted) - 1) AS place
      WITH sorted, place WHERE place = 0 OR sorted[place].tip <> sorted[place - 1].tip
      RETURN sorted[place]
    } END) AS half

  // Join the two halves where they meet.
  WITH half.tip AS middle, collect(half) AS halves
  RETURN halves[0].chance * halves[1].chance AS chance, halves[0].edges + reverse(halves[1].edges) AS edges
  ORDER BY coalesce(chance, -1) DESC, size(edges) LIMIT 1
}
WITH fewest, edges WHERE chance >= reach * reach OR reach = lowest
WITH coalesce(edges, relationships(fewest)) AS edges LIMIT 1
UNWIND range(1, size(edges)) AS step
WITH step, edges[step - 1] AS edge, edges[..step] AS walked
RETURN step, startNode(edge).id AS source, endNode(edge).id AS target, edge.basis AS basis,
       edge.weight AS weight, reduce(chance = 1.0, past IN walked |
         chance * CASE WHEN past.weight < 1 THEN past.weight ELSE 1.0 END) AS chance
ORDER BY step
