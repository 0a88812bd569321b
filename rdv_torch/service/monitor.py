"""What the service tells its operator: a log of what it did, and metrics for Prometheus."""

import json
import sys
from datetime import UTC, datetime
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from rdv_torch.service.callers import Caller
from rdv_torch.verification.verdict import Answer

#: What the log keeps of a verdict.
_LOGGED = ("writer", "file", "sha256", "page", "box", "decision", "reasons", "score", "model")
_LOGGED_OF_A_CASE = ("id", "account", "amount")


class Monitor:
    """No metric names a writer or a file, and the log holds neither images nor the token."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter("rdv_requests", "Answers.", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "rdv_request_seconds", "The time to an answer.", ["route"], registry=registry
        )
        self._verdicts = Counter("rdv_verdicts", "Verdicts.", ["decision"], registry=registry)
        self.uploads = Gauge("rdv_uploads_held", "Uploads in the queue.", registry=registry)

    def metrics(self) -> bytes:
        return generate_latest(self._registry)

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def judged(self, event: str, caller: Caller, verdict: Answer) -> None:
        self._verdicts.labels(verdict["decision"]).inc()
        self.log(
            event,
            caller,
            **{key: verdict[key] for key in (*_LOGGED, *_LOGGED_OF_A_CASE) if key in verdict},
        )

    def log(self, event: str, caller: Caller, **details: Any) -> None:
        """One line of JSON on standard error, which no name can break."""
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        who = {"client": caller.address, "person": caller.name}
        sys.stderr.write(json.dumps({"time": now, "event": event, **who, **details}) + "\n")
        sys.stderr.flush()
