"""One Cypher statement a file."""
