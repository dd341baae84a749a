from contextlib import closing
from datetime import timedelta

import pytest

from swaygraph.streaming import store, table
from tests.streaming.guarded_kafka import GuardedKafka
from tests.streaming.rig import Rig


@pytest.fixture
def no_grace(monkeypatch):
    for module, name in ((table, "GRACE"), (table, "LOG_RETENTION"), (store, "GRACE")):
        monkeypatch.setattr(module, name, timedelta(0))


@pytest.fixture
def rig(kafka_variables, tmp_path):
    with closing(Rig(kafka_variables["KAFKA_BOOTSTRAP_SERVERS"], tmp_path)) as rig:
        yield rig


@pytest.fixture(scope="package")
def own_broker(tmp_path_factory):
    broker = GuardedKafka(tmp_path_factory.mktemp("guarded-kafka"))
    broker.start()
    yield broker
    broker.kill()


@pytest.fixture
def rough_rig(own_broker, tmp_path):
    """On a broker that may be stopped, and that gives up on a silent consumer soon."""
    own_broker.start()
    with closing(Rig(own_broker.variables["KAFKA_BOOTSTRAP_SERVERS"], tmp_path)) as rig:
        rig.settings |= {"kafka_session_seconds": 2, "kafka_timeout_seconds": 4}
        yield rig
