"""The size of messages, by the chosen counter."""

from recapper.messages import Reading
from recapper.text.tokens import Counter

MESSAGE, CALL = 4, 3  # tokens that a provider wraps around each
_REMEMBERED = 100_000


class Ruler:
    """Remembers counts by hash, so that it holds nobody's text."""

    def __init__(self, count: Counter) -> None:
        self._count = count
        self._known: dict[int, int] = {}

    def text(self, text: str) -> int:
        if not text:
            return 0
        if (tokens := self._known.get(key := hash(text))) is None:
            if len(self._known) >= _REMEMBERED:
                self._known = {}
            tokens = self._known[key] = self._count(text)
        return tokens

    def note(self, text: str) -> int:
        """Text of recapper's own, whether it is sent as a message or joined to one."""
        return self.text(text) + MESSAGE if text else 0

    def lines(self, text: str) -> int:
        """As `note`, a line at a time. It comes a little higher, and the same lines recur from turn to turn."""
        return sum(self.text(line) + 1 for line in text.split("\n")) + MESSAGE if text else 0

    def pieces(self, reading: Reading) -> list[int]:
        """The parts that can be shortened one by one."""
        texts = (
            reading.text,
            reading.reasoning,
            *(c.arguments for c in reading.calls),
            *(r.text for r in reading.results),
        )
        return [*map(self.text, texts), reading.media]

    def message(self, reading: Reading) -> int:
        tokens = MESSAGE + self.text(reading.text)
        if reading.name or reading.reasoning:
            tokens += self.text(reading.name or "") + self.text(reading.reasoning)
        for call in reading.calls:
            tokens += CALL + self.text(call.name) + self.text(call.arguments)
        for n, result in enumerate(reading.results):
            tokens += self.text(result.text) + (MESSAGE if n else 0)
        return tokens + reading.media
