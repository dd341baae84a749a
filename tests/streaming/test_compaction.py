"""Topics of which Kafka keeps only the last message of each key."""

import polars as pl
import pytest
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType
from kafka.record import MemoryRecords

from swaygraph.core.errors import InputError
from swaygraph.streaming.rejected import list_rejected, resend_rejected
from swaygraph.streaming.send import send
from tests.streaming.rig import at, failed_checks, login, wait_until

EAGER = {
    "cleanup.policy": "compact",
    "segment.ms": "1",
    "min.cleanable.dirty.ratio": "0",
    "delete.retention.ms": "0",
}
LOGINS = pl.DataFrame({"user": "a", "time": [at(0)] * 3})


def test_a_compacted_topic_is_refused_if_we_may_see_that_it_is(rough_rig):
    rig, refusal = rough_rig, r"cleanup.policy=compact,delete, .* accept_compaction"
    rig.configure("logins", {"cleanup.policy": "compact,delete"})
    with pytest.raises(InputError, match=refusal):
        send(rig.options(), LOGINS)
    with pytest.raises(InputError, match=refusal):
        rig.ingest()
    assert "cleanup.policy=compact" in failed_checks(rig.options())
    topic = ResourcePattern(ResourceType.TOPIC, rig.topics["logins"])
    with rig.admin() as admin:
        admin.create_acls([ACL("User:*", "*", ACLOperation.READ, ACLPermissionType.ALLOW, topic)])
    wait_until(lambda: not failed_checks(rig.options()))


def test_an_accepted_topic_loses_nothing_that_we_send_and_its_emptied_markers_are_read(rough_rig, own_broker):
    rig = rough_rig
    rig.settings["accept_compaction"] = True
    rig.configure("logins", EAGER)
    send(rig.options(), LOGINS)
    (partition,) = (
        number for number in range(4) if own_broker.segment(rig.topics["logins"], number).stat().st_size
    )
    with rig.transactional("logins") as (producer, send_to):
        producer.begin_transaction()
        send_to(login("aborted", 0), partition)
    with rig.transactional("logins"):
        pass  # its successor aborts it, and the marker is all that Kafka keeps of either

    def has_an_emptied_marker():
        rig.produce("logins", [b"garbage"], partition)  # only a segment that another follows is compacted
        batches = MemoryRecords(own_broker.segment(rig.topics["logins"], partition).read_bytes())
        return any(batch.is_control_batch and not list(batch) for batch in iter(batches.next_batch, None))

    wait_until(has_an_emptied_marker)
    rig.ingest()
    assert rig.daily_logins() == {("a", at(0).date()): 3}
    assert resend_rejected(rig.options(), rig.store(), list_rejected(rig.store())) > 0
