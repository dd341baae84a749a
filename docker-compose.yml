# NEO4J_PASSWORD=$(openssl rand -hex 12) docker compose up
name: swaygraph

x-swaygraph: &swaygraph
  build: .
  restart: unless-stopped
  stop_grace_period: 1m
  volumes:
    - store:/data
  environment:
    KAFKA_BOOTSTRAP_SERVERS: kafka:19092
    NEO4J_URI: bolt://neo4j:7687
    NEO4J_PASSWORD: ${NEO4J_PASSWORD:?Set NEO4J_PASSWORD to 8 or more characters of your choice}
    SWAYGRAPH_METRICS_PORT: "9464"
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/health')"]
    interval: 15s
    start_period: 2m

services:
  kafka:
    image: &kafka-image apache/kafka:4.1.2
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka:/var/lib/kafka/data
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: SERVICES
      KAFKA_LISTENERS: HOST://:9092,SERVICES://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,SERVICES://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,SERVICES:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      start_period: 1m

  topics:
    image: *kafka-image
    depends_on:
      kafka: {condition: service_healthy}
    entrypoint: [sh, -ec]
    command:
      - >-
        for topic in logins traces; do
        /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
        --create --if-not-exists --partitions 4 --topic $$topic; done

  neo4j:
    image: neo4j:5.26-community
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - neo4j:/data
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?Set NEO4J_PASSWORD to 8 or more characters of your choice}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:7474"]
      interval: 15s
      start_period: 1m

  ingest:
    <<: *swaygraph
    command: [ingest]
    depends_on:
      topics: {condition: service_completed_successfully}

  estimate:
    <<: *swaygraph
    command: [estimate]
    depends_on:
      neo4j: {condition: service_healthy}

volumes:
  kafka:
  neo4j:
  store:
