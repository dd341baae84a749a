// Who is most influential?
// The score is influenceDegree for cascades, and loginImpact for log-ins.
// Parameters: $basis = "any", $limit = 10
CALL () {
  MATCH (user:User) WHERE $basis IN ['any', 'cascades'] AND user.influenceDegree > 1
  RETURN 'cascades' AS basis, user, user.influenceDegree AS score, user.influenceDegreeError AS error
  ORDER BY user.influenceDegree DESC, user.id LIMIT $limit
  UNION ALL
  MATCH (user:User) WHERE $basis IN ['any', 'logins'] AND user.loginImpact > 0
  RETURN 'logins' AS basis, user, user.loginImpact AS score, null AS error
  ORDER BY user.loginImpact DESC, user.id LIMIT $limit
}
RETURN basis, user.id AS user, score, error,
       COUNT { (user)-[:INFLUENCES {swaygraph: 'User', basis: basis}]->() } AS moves
ORDER BY basis, score DESC, user
