"""What known link probabilities imply: influence degrees, reach and the best seeds."""
