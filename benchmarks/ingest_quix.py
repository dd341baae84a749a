"""Quix Streams counts each user's log-ins a day, and prints its CPU time. `benchmarks.ingest` runs this."""

import sys
import time
from datetime import datetime, timedelta

from quixstreams import Application


def event_milliseconds(value, *_):
    return int(datetime.fromisoformat(value["time"]).timestamp() * 1000)


def main(bootstrap, messages, state_folder):
    started = time.process_time()
    application = Application(
        broker_address=bootstrap,
        consumer_group="quix",
        auto_offset_reset="earliest",
        state_dir=state_folder,
        loglevel="WARNING",
    )
    logins = application.dataframe(application.topic("logins", timestamp_extractor=event_milliseconds))
    logins.tumbling_window(timedelta(days=1)).count().current()
    application.run(count=int(messages), collect=False)
    print(time.process_time() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
