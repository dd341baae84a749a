"""Kafka and Neo4j together, under one folder."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from kafka import KafkaAdminClient

from swaygraph.servers.kafka import PARTITIONS, Kafka
from swaygraph.servers.neo4j import Neo4j

TOPICS = ("logins", "traces")


class LocalServers:
    def __init__(self, folder: Path) -> None:
        self.kafka = Kafka(folder / "kafka")
        self.neo4j = Neo4j(folder / "neo4j")
        self.store = folder.resolve() / "store"

    @property
    def variables(self) -> dict[str, str]:
        return self.neo4j.variables | self.kafka.variables | {"SWAYGRAPH_STORE": str(self.store)}

    def up(self, topics: tuple[str, ...] = TOPICS) -> None:
        """Return when both answer and the topics exist. On failure, stop what this call started."""
        fresh = [server for server in (self.kafka, self.neo4j) if server.process is None]
        try:
            with ThreadPoolExecutor() as pool:
                for starting in [pool.submit(self.kafka.start), pool.submit(self.neo4j.start)]:
                    starting.result()
            create_topics(self.kafka.variables["KAFKA_BOOTSTRAP_SERVERS"], topics)
        except BaseException:
            for server in fresh:
                server.kill()
            raise

    def down(self) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda server: server.stop(), (self.kafka, self.neo4j)))


def create_topics(bootstrap_servers: str, topics: tuple[str, ...], partitions: int = PARTITIONS) -> None:
    with closing(KafkaAdminClient(bootstrap_servers=bootstrap_servers)) as admin:
        shape = {"num_partitions": partitions, "replication_factor": 1}
        if missing := set(topics) - set(admin.list_topics()):
            admin.create_topics(dict.fromkeys(missing, shape), wait_for_metadata=True)
