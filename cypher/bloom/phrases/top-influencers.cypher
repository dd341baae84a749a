// Top influencers
// The ten users who start the largest cascades, each with their ten strongest edges.
MATCH (user:User) WHERE user.influenceDegree > 1
WITH user ORDER BY user.influenceDegree DESC LIMIT 10
OPTIONAL CALL (user) {
  MATCH path = (user)-[edge:INFLUENCES {swaygraph: 'User', basis: 'cascades'}]->()
  RETURN path ORDER BY edge.weight DESC LIMIT 10
}
RETURN user, path
