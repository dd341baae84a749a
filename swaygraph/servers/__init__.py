"""Local Kafka and Neo4j, resolved with Maven and run on loopback."""
