"""An answer that the proxy gives in the upstream's place."""

import logging
from typing import Any, Self

from recapper.errors import RecapperError, StoreError

logger = logging.getLogger("recapper")


class RefusalError(RecapperError):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    @classmethod
    def for_store(cls, error: StoreError) -> Self:
        """The cause can name a host or a file, so only the operator is told it."""
        logger.error("%s", error)
        return cls(503, "store_failed", "The store failed. The proxy's log says why.")

    @property
    def body(self) -> dict[str, Any]:
        """In a shape that OpenAI's and Anthropic's clients both read."""
        kind = "invalid_request_error" if self.status < 500 else "api_error"
        return {"type": "error", "error": {"type": kind, "code": self.code, "message": f"recapper: {self}"}}
