"""What `/metrics` reports. No label holds anything that a caller said or chose freely."""

from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from halfbeat.runtime.scheduler import Priority, waiting_jobs

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)
_SECONDS = 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 2, 5, 15, 60


def _counter(name: str, about: str, *labels: str) -> Counter:
    return Counter(f"halfbeat_{name}", about, labels, registry=REGISTRY)


def _histogram(name: str, about: str, *labels: str) -> Histogram:
    return Histogram(f"halfbeat_{name}", about, labels, registry=REGISTRY, buckets=_SECONDS)


def _gauge(name: str, about: str, label: str) -> Gauge:
    return Gauge(f"halfbeat_{name}", about, [label], registry=REGISTRY)


STAGES = _histogram("stage_seconds", "A spoken turn's stages, and the whole wait as `first audio`.", "stage")
REQUESTS = _histogram("request_seconds", "Requests, and whole calls over a WebSocket.", "route", "status")
UNDERRUNS = _counter("underruns", "Times that speech ran out in the middle of a reply.")
ANSWERS = _counter("answers", "Which model answered, by the one that was asked for.", "asked", "model")
TOKENS = _counter("tokens", "As the models report them.", "model", "kind")
DOLLARS = _counter("cost_dollars", "At each model's price. An unknown price counts as nothing.", "model")
REFUSED = _counter("refused", "Work that was turned away for want of room.", "kind")
ADMITTED = _gauge("admitted", "Work in progress.", "kind")
CAPACITY = _gauge("capacity", "How much of one kind alone is admitted.", "kind")
LOG_WAITING = Gauge("halfbeat_call_log_waiting", "Records not yet in the database.", registry=REGISTRY)
LOG_WRITES = _histogram("call_log_write_seconds", "Transactions that saved records.")
LOG_FAILURES = _counter("call_log_failures", "Failed tries, by task. `dropped` counts lost records.", "task")
DELIVERIES = _counter("deliveries", "Tries at an email or a webhook, by their result.", "channel", "state")
REGISTERED = _gauge("sip_registered", "1 while the SIP account is registered.", "server")
_QUEUE = _gauge("queue_depth", "Passes that are waiting for the cores.", "priority")


def _waiting(priority: Priority) -> int:
    return sum(job.priority is priority for job in waiting_jobs())


for _priority in Priority:
    _QUEUE.labels(_priority.name.lower()).set_function(partial(_waiting, _priority))
