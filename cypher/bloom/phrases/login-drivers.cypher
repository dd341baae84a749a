// Who drives log-ins
// The hundred strongest log-in edges of the ten users with the highest log-in impact.
MATCH (user:User) WHERE user.loginImpact > 0
WITH user ORDER BY user.loginImpact DESC LIMIT 10
MATCH path = (user)-[edge:INFLUENCES {swaygraph: 'User', basis: 'logins'}]->()
RETURN path ORDER BY edge.weight DESC LIMIT 100
