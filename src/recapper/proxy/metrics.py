"""What Prometheus is told. No label comes from a request, so it names no tenant, user or conversation."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from recapper.view.report import Context

_SECONDS = (0.002, 0.005, 0.01, 0.015, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"recapper_{name}", meaning, labels, registry=registry)

        self.requests = counter("requests", "Requests by route and status. 499 is a hang-up.", "route", "status")
        self.in_flight = Gauge("recapper_requests_in_flight", "Requests being answered.", registry=registry)
        self.fit_seconds = Histogram("recapper_fit_seconds", "Time to fit.", buckets=_SECONDS, registry=registry)
        self.unfitted = counter("unfitted", "Chat requests that could not be read, and went through as they came.")
        self.lookups = counter("lookups", "Calls to the search and read tools that the proxy answered.")
        self.retries = counter("overflow_retries", "Requests sent again, smaller, after an overflow.")
        self.truncations = counter("truncations", "Requests that the upstream seems to have cut short in silence.")
        self._before = counter("tokens_before", "Tokens of requests as they came.")
        self._after = counter("tokens_after", "Tokens of requests as they were sent on.")
        self._compactions = counter("compactions", "Requests that compacted their conversation.")
        self._calls = counter("summariser_calls", "Calls to the summariser by this process.")
        self._errors = counter("summariser_errors", "Failures of the summariser, after which notes were quoted.")

    def count(self, context: Context, tokens_before: int) -> None:
        report = context.report
        self._before.inc(tokens_before)
        self._after.inc(context.tokens)
        self._compactions.inc(report.compacted is not None)
        self._calls.inc(report.usage.calls)
        self._errors.inc(len(report.errors))
