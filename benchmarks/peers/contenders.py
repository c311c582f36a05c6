"""What every contender does, the stand-in summariser, recapper, and two simple rules to set it against."""

import random
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from peers.wire import FRAMING, Message, content, o200k, tokens
from recapper import Memory

EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"
_WORDS = ("the", "work", "was", "then", "taken", "up", "again", "and", "talked", "over")
_SECTIONS = re.compile(r"^## (?:State|Log|Older)$", re.MULTILINE)  # that recapper asks for, beside the lists of changes


class StandIn:
    """A summariser that answers at once, with words that say nothing and take a twentieth of the budget."""

    def __init__(self, budget: int) -> None:
        self.length = budget // 20
        self.prompts: list[str] = []  # that asked for a summary
        self.others: list[str] = []  # that asked for a check
        self.replies: list[str] = []

    def __call__(self, prompt: list[Message]) -> str:
        text = "\n".join(map(content, prompt))
        headings = dict.fromkeys(_SECTIONS.findall(content(prompt[0]).rpartition("</source>")[2]))
        if headings and len(prompt) > 1:
            self.others.append(text)
            reply = "OK"
        elif '"claims"' in content(prompt[-1]):  # the check of a digest
            self.others.append(text)
            reply = '{"claims": []}'
        else:
            self.prompts.append(text)
            reply = "\n".join(f"{each}\n{self._words(len(headings))}" for each in headings) or self._words(1)
        self.replies.append(reply)
        return reply

    def _words(self, parts: int) -> str:
        return " ".join(random.Random(len(self.prompts)).choices(_WORDS, k=self.length // parts))


class Contender:
    """Builds the requests of one conversation. What it needs between turns is in `folder` once it is closed."""

    def __init__(self, budget: int, folder: Path) -> None:
        self.budget, self.folder = budget, folder
        self.summariser = StandIn(budget)
        self.seconds: list[float] = []

    def fit(self, history: list[Message]) -> list[Message] | None:
        """The request to send, or None if it refuses to make one."""
        raise NotImplementedError

    def close(self) -> None:
        pass

    @contextmanager
    def clock(self) -> Iterator[None]:
        """Around the contender's own work, without the benchmark's conversions."""
        start = time.process_time()
        try:
            yield
        finally:
            self.seconds.append(time.process_time() - start)


class Recapper(Contender):
    def __init__(self, budget: int, folder: Path, *, with_model: bool = False, **settings: Any) -> None:
        super().__init__(budget, folder)
        settings = {"token_counter": o200k, "model": self.summariser if with_model else None} | settings
        self._memory = Memory(folder / "chats.db", budget=budget, **settings)
        self._chat = self._memory.conversation(uuid4().hex)

    def fit(self, history: list[Message]) -> list[Message]:
        with self.clock():
            context = self._chat.fit(history)
        if context.report.errors:  # recapper carries on without a model that fails, and the row would be mislabelled
            raise RuntimeError(context.report.errors[0])
        return context.messages

    def close(self) -> None:
        self._memory.close()


def with_embeddings(budget: int, folder: Path) -> Recapper:
    model = _embedding_model()
    return Recapper(budget, folder, embedder=lambda texts: list(model.embed(texts)))


@cache
def _embedding_model() -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    source = ModelSource(hf=EMBEDDING_MODEL)
    TextEmbedding.add_custom_model(EMBEDDING_MODEL, PoolingType.MEAN, normalization=True, sources=source, dim=384)
    return TextEmbedding(EMBEDDING_MODEL, threads=1)


class Search(Contender):
    """Spends the whole budget on the messages that SQLite's BM25 ranks highest for the newest."""

    def __init__(self, budget: int, folder: Path) -> None:
        super().__init__(budget, folder)
        self._index = sqlite3.connect(":memory:")
        self._index.execute("CREATE VIRTUAL TABLE said USING fts5(text, tokenize=porter)")
        self._indexed = 0

    def fit(self, history: list[Message]) -> list[Message]:
        *earlier, question = history
        with self.clock():
            new = [(n, f"{m.get('name', '')} {content(m)}") for n, m in enumerate(earlier) if n >= self._indexed]
            self._index.executemany("INSERT INTO said(rowid, text) VALUES (?, ?)", new)
            self._indexed = len(earlier)
            query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", content(question)))
            ranked = self._index.execute("SELECT rowid FROM said(?) ORDER BY rank", [query])
            found = _first([earlier[n] for (n,) in ranked], self.budget - tokens([question]) - FRAMING)
        return [{"role": "user", "content": "\n".join(map(content, found))}, question]

    def close(self) -> None:
        self._index.close()


class UserTurns(Contender):
    """Keeps the last two exchanges, and before them only what the user said, the newest first."""

    def fit(self, history: list[Message]) -> list[Message]:
        with self.clock():
            said = [message for message in reversed(history[:-4]) if message["role"] == "user"]
            return _first(said, self.budget - tokens(history[-4:]))[::-1] + history[-4:]


def _first(messages: list[Message], room: int) -> list[Message]:
    for n, message in enumerate(messages):
        room -= tokens([message])
        if room < 0:
            return messages[:n]
    return messages
