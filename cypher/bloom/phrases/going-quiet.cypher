// Influencers going quiet
// The strongest edges out of users who have had no event for a week.
MATCH path = (user:User)-[edge:INFLUENCES {swaygraph: 'User'}]->() WHERE user.quietDays >= 7
RETURN path ORDER BY edge.weight DESC LIMIT 100
