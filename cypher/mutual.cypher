// Which pairs influence each other?
// Each pair comes once for a basis, with the stronger direction first.
// Parameters: $basis = "any", $limit = 20
MATCH (user:User)-[forth:INFLUENCES {swaygraph: 'User'}]->(other:User) WHERE $basis IN ['any', forth.basis]
MATCH (other)-[back:INFLUENCES {swaygraph: 'User', basis: forth.basis}]->(user)
WHERE forth.weight > back.weight OR forth.weight = back.weight AND toString(user.id) < toString(other.id)
RETURN user.id AS user, other.id AS other, forth.basis AS basis, forth.weight AS weight, back.weight AS weightBack
ORDER BY weightBack DESC, user, other, basis LIMIT $limit
