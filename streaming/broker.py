"""Connections to Kafka, what it holds, and its failures in words that name a remedy."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.net.compat import KafkaNetClient
from kafka.protocol.consumer import OffsetSpec

from swaygraph.core.errors import InputError, SwaygraphError, UnavailableError
from swaygraph.streaming.client import epoch_ends, try_addresses_in_turn
from swaygraph.streaming.ledger import Position
from swaygraph.streaming.options import KafkaOptions

_LOGIN_ERRORS = (errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError)
_SETTING_ERRORS = (
    errors.InvalidSessionTimeoutError,
    errors.InvalidTopicError,
    errors.MessageSizeTooLargeError,
)
_POLICY = "cleanup.policy"
_CLOSING: dict[str, dict[str, int]] = {"KafkaConsumer": {"timeout_ms": 2000}, "KafkaProducer": {"timeout": 2}}


class Topic(NamedTuple):
    name: str
    id: str | None
    ends: dict[int, int]
    readable: dict[int, int]  # the ends, or where the oldest open transaction begins
    leaders: dict[int, int]


class _Causes(logging.Handler):
    """kafka-python reports each failed first connection as a timeout, and tells only its log why."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._logged: list[BaseException] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._logged += [detail for detail in record.args or () if isinstance(detail, BaseException)]

    def explain(self, error: BaseException, options: KafkaOptions) -> SwaygraphError:
        """A wrong setting if there is one, and else the first failure."""
        explained = [_explained(cause, options) for cause in (*self._logged, error)]
        return max(explained, key=lambda cause: isinstance(cause, InputError))


@contextmanager
def connected(client_class: Any, options: KafkaOptions, **settings: Any) -> Iterator[Any]:
    """A consumer, producer or admin client whose failures become our errors."""
    networks, causes, log = [], _Causes(), logging.getLogger("kafka.net.manager")

    def network(**config: Any) -> KafkaNetClient:
        networks.append(KafkaNetClient(**config))
        try_addresses_in_turn(networks[-1], config["bootstrap_timeout_ms"] / len(config["bootstrap_servers"]))
        return networks[-1]

    log.addHandler(causes)
    try:
        client = client_class(kafka_client=network, **_connection(options) | settings)
    except (errors.KafkaError, ValueError) as error:
        for opened in networks:
            opened.close()  # or its thread and sockets would pile up through an outage
        raise causes.explain(error, options) from error
    finally:
        log.removeHandler(causes)
    try:
        yield client
    except errors.KafkaError as error:
        raise _explained(error, options) from error
    finally:
        client.close(**_CLOSING.get(client_class.__name__, {}))


class Cluster:
    def __init__(self, admin: KafkaAdminClient, options: KafkaOptions) -> None:
        self._admin, self._options = admin, options

    def topic(self, stream: str) -> Topic:
        if not (name := self._options.topics.get(stream)):
            raise InputError(f"The setting {stream}_topic is empty. Name the topic for {stream}.")
        (described,) = self._admin.describe_topics([name])
        if (problem := errors.for_code(described["error_code"])) is errors.UnknownTopicOrPartitionError:
            raise InputError(
                f"Kafka at {self._options.kafka_bootstrap_servers} has no topic {name!r}. Create it, or set "
                f"{stream}_topic to your topic's name, or to '' if you have no {stream}."
            )
        if problem is not errors.NoError:
            raise problem(name)
        leaders = {each["partition_index"]: each["leader_id"] for each in described["partitions"]}
        identity = described.get("topic_id")
        # In this order, a message that comes between the two answers does not look like an open transaction.
        written = self._offsets(name, leaders, OffsetSpec.LATEST, "read_uncommitted")
        readable = self._offsets(name, leaders, OffsetSpec.LATEST)
        ends = {number: max(end, readable[number]) for number, end in written.items()}
        return Topic(name, identity and str(identity), ends, readable, leaders)

    def lossless_topic(self, stream: str) -> Topic:
        """The topic, unless it is compacted. Where we may not see its settings, Kafka lists none."""
        topic = self.topic(stream)
        asked = ConfigResource(ConfigResourceType.TOPIC, topic.name, [_POLICY])
        settings = self._admin.describe_configs([asked], config_filter="all")["topic"][topic.name]
        policy = settings.get(_POLICY, {}).get("value") or ""
        if "compact" in policy and not self._options.accept_compaction:
            raise InputError(
                f"The topic {topic.name!r} has {_POLICY}={policy}, so Kafka keeps only the last message of "
                f"each key. Set {_POLICY}=delete. Or, if each event has a key of its own, such as the "
                "primary key of a row that is never changed, set accept_compaction."
            )
        return topic

    def starts(self, topic: Topic) -> dict[int, int]:
        return self._offsets(topic.name, topic.ends, OffsetSpec.EARLIEST)

    def epoch_ends(self, topic: Topic, epochs: Mapping[int, int]) -> dict[int, Position]:
        ends: dict[int, Position] = {}
        for leader in {topic.leaders[number] for number in epochs}:
            led = {number: epoch for number, epoch in epochs.items() if topic.leaders[number] == leader}
            ends |= epoch_ends(self._admin, leader, topic.name, led)
        return ends

    def _offsets(
        self, topic: str, partitions: Iterable[int], which: OffsetSpec, isolation: str = "read_committed"
    ) -> dict[int, int]:
        asked = {TopicPartition(topic, partition): which for partition in partitions}
        found = self._admin.list_partition_offsets(asked, isolation_level=isolation)
        return {key.partition: answer.offset for key, answer in sorted(found.items())}


@contextmanager
def open_cluster(options: KafkaOptions) -> Iterator[Cluster]:
    with connected(KafkaAdminClient, options) as admin:
        yield Cluster(admin, options)


def _connection(options: KafkaOptions) -> dict[str, Any]:
    timeout_ms = int(options.kafka_timeout_seconds * 1000)
    addresses = [server.strip() for server in options.kafka_bootstrap_servers.split(",")]
    return {
        "bootstrap_servers": addresses,
        "client_id": "swaygraph",
        "bootstrap_timeout_ms": timeout_ms // 4 * max(len(addresses), 2),
        "request_timeout_ms": timeout_ms,
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": options.protocol,
        "sasl_mechanism": options.kafka_sasl_mechanism,
        "sasl_plain_username": options.kafka_username,
        "sasl_plain_password": options.kafka_password,
        "ssl_cafile": options.kafka_ca_file,
        "ssl_certfile": options.kafka_cert_file,
        "ssl_keyfile": options.kafka_key_file,
    }


def _explained(error: BaseException, options: KafkaOptions) -> SwaygraphError:
    place = f"Kafka at {options.kafka_bootstrap_servers}"
    if isinstance(error, _LOGIN_ERRORS):
        return InputError(
            f"{place} refused the login of {options.kafka_username!r} by {options.kafka_sasl_mechanism}. "
            "Check KAFKA_USERNAME, KAFKA_PASSWORD and KAFKA_SASL_MECHANISM."
        )
    if isinstance(error, errors.AuthorizationError):
        return InputError(
            f"{place} denies us access: {error}. Grant it on the topics and the group kafka_group."
        )
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return InputError(f"{place} has a certificate that is not trusted: {error}. Set KAFKA_CA_FILE.")
    if isinstance(error, (*_SETTING_ERRORS, ValueError)):
        return InputError(f"{place} cannot be used with these settings: {error}.")
    # A broker hangs up after refusing a login, and the client may notice that before it reads the refusal.
    login = ", and KAFKA_USERNAME and KAFKA_PASSWORD" if options.protocol.startswith("SASL") else ""
    return UnavailableError(
        f"{place} cannot be reached by {options.protocol}: {error}. Check that it is running, and "
        f"KAFKA_BOOTSTRAP_SERVERS and KAFKA_SECURITY_PROTOCOL{login}."
    )
