"""The summary check and the mood signal, with no model, against people's labels."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

from peers import corpora
from peers.corpora import Data
from peers.tasks import share
from peers.trial import Figures
from recapper import Memory, verify

Rated: TypeAlias = tuple[str, bool, float]  # a message, whether it is upset, and its severity
_BAND = 15  # characters


def check(data: Data) -> Figures:
    rejected: dict[bool, list[bool]] = {True: [], False: []}
    for record in data.records("summedits")[: data.sample]:
        rejected[int(record["label"]) == 1].append(not verify(record["summary"], record["doc"]).ok)
    return {
        name: {"rejected": share(rejected[faithful]), "judged": len(rejected[faithful])}
        for name, faithful in (("faithful", True), ("unfaithful", False))
    }


def mood(data: Data) -> Figures:
    """Each message is rated alone, in a conversation of its own."""
    rated: dict[str, list[Rated]] = {"de": [], "pt": []}
    with Memory(":memory:", budget=8000) as memory:
        for language, found in rated.items():
            for text, upset in corpora.customer_messages(data, language):
                chat = memory.conversation(f"{language}{len(found)}")
                chat.add({"role": "user", "content": text})
                found.append((text, upset, max((signal.severity for signal in chat.signals()), default=0)))
    return {name: ranking(found) for name, found in (rated | {"both": rated["de"] + rated["pt"]}).items()}


def ranking(rated: Iterable[Rated]) -> Figures:
    """Upset customers write more, so each band of length gives as many calm messages as upset ones."""
    bands: dict[int, dict[bool, list[float]]] = defaultdict(lambda: {False: [], True: []})
    for text, upset, severity in rated:
        bands[len(text) // _BAND][upset].append(severity)
    pairs = [pair for band in bands.values() for pair in zip(band[False], band[True], strict=False)]
    calm = sorted(severity for severity, _ in pairs)
    above = ((bisect_left(calm, severity) + bisect_right(calm, severity)) / 2 / len(calm) for _, severity in pairs)
    return {"auc": share(above), "judged": 2 * len(pairs)}


NOTES = {"check": check, "mood": mood}
