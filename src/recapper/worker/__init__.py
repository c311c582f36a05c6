"""Writing notes on other machines, through a queue in the store's PostgreSQL database."""

from recapper.worker.queue import Queue
from recapper.worker.worker import Worker

__all__ = ["Queue", "Worker"]
