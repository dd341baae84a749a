// Which window, model and placebo result are behind these edges?
MATCH (run:SwaygraphRun {label: 'User'})
UNWIND keys(run) AS fact
RETURN fact, toString(run[fact]) AS value
ORDER BY fact
