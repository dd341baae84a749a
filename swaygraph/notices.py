"""Warnings that also reach callers who have set up no logging."""

import sys


def warn(event: str, **details: object) -> None:
    import structlog

    # Left to itself, structlog would write into the caller's stdout.
    unconfigured = None if structlog.is_configured() else structlog.PrintLogger(sys.stderr)
    structlog.wrap_logger(unconfigured).warning(event, **details)
