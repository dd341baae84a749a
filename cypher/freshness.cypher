// How fresh is all this?
// An edge keeps its time until its estimate changes, so an old edge is not a stale one.
MATCH (run:SwaygraphRun {label: 'User'})
OPTIONAL MATCH (installation:Swaygraph {label: 'User'})
OPTIONAL MATCH ()-[edge:INFLUENCES {swaygraph: 'User'}]->()
WITH run, installation, edge.basis AS basis, count(edge) AS edges,
     min(edge.updatedAt) AS oldestEdge, max(edge.updatedAt) AS newestEdge
RETURN basis, edges, oldestEdge, newestEdge, run.publishedAt AS publishedAt,
       duration.inSeconds(run.publishedAt, datetime()).seconds AS secondsAgo,
       coalesce(installation.leaseUntil > datetime(), false) AS estimatorRunning
ORDER BY basis
