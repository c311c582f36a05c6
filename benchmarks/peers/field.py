"""Who is measured on what, and the results so far."""

import json
import tempfile
from collections.abc import Container, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from peers import libraries
from peers.contenders import Recapper, Search, UserTurns, with_embeddings
from peers.corpora import Data
from peers.notes import NOTES
from peers.tasks import TASKS
from peers.trial import Figures, Make, Trial

Results: TypeAlias = dict[tuple[str, str], Figures]  # by entrant and task

EVERY_TASK = (*TASKS, *NOTES)
REPLAYS = ("chat", "chinese", "english", "tools", "coding")
LONG = ("chat", "coding")


class Entrant(NamedTuple):
    title: str
    group: str  # the name that runs it
    make: Make
    tasks: tuple[str, ...]


FIELD = {
    "recapper": Entrant("recapper", "recapper", Recapper, EVERY_TASK),
    "model": Entrant("recapper, with a model †", "recapper", partial(Recapper, with_model=True), LONG),
    "embeddings": Entrant("recapper, with embeddings", "embeddings", with_embeddings, ("recall",)),
    "trim": Entrant("`trim_messages`", "peers", libraries.Trim, (*TASKS,)),
    "trim_first": Entrant("`trim_messages`, first message kept", "peers", libraries.TrimAfterFirst, (*TASKS,)),
    "langchain": Entrant("LangChain middleware †", "peers", libraries.LangChain, REPLAYS),
    "untrimmed": Entrant(
        "LangChain middleware, trimming off †",
        "peers",
        partial(libraries.LangChain, trim_tokens_to_summarize=None),
        REPLAYS,
    ),
    "deepagents": Entrant("deepagents †", "peers", libraries.DeepAgents, REPLAYS),
    "langmem": Entrant("LangMem †", "peers", libraries.LangMem, REPLAYS),
    "search": Entrant("BM25 search alone", "peers", Search, ("recall",)),
    "user_turns": Entrant("The user's turns alone", "peers", UserTurns, ("chinese", "english")),
}


def pairs(groups: Container[str], tasks: Container[str]) -> Iterator[tuple[str, str]]:
    for name, entrant in FIELD.items():
        yield from ((name, task) for task in entrant.tasks if entrant.group in groups and task in tasks)


def measure(name: str, task: str, data: Data) -> Figures:
    if task in NOTES:
        return NOTES[task](data)
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(FIELD[name].make, TASKS[task].budget, Path(folder))
        return TASKS[task].measure(trial, data) | trial.figures()


def save(folder: Path, name: str, task: str, figures: Figures) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n", encoding="utf-8")
    (folder / f"{name}.{task}.json").write_text(json.dumps(figures), encoding="utf-8")


def saved(folder: Path) -> Results:
    paths = {(name, task): folder / f"{name}.{task}.json" for name, entrant in FIELD.items() for task in entrant.tasks}
    return {pair: json.loads(path.read_bytes()) for pair, path in paths.items() if path.exists()}
