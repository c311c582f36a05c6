"""Storing what is in files, for `recapper import`."""

from dataclasses import dataclass
from pathlib import Path

from recapper.cli.inputs import conversations_in
from recapper.cli.options import text_of
from recapper.cli.progress import progress_bar
from recapper.cli.terminal import say
from recapper.errors import AccessError, InputError
from recapper.formats.files import Request, SavedConversation
from recapper.formats.times import DateOrder
from recapper.memory.memory import Memory
from recapper.store.restore import OPENING


@dataclass
class Importer:
    """It reports a bad file or conversation, and goes on to the next."""

    memory: Memory
    user: str | None
    date_order: DateOrder | None
    failed: bool = False

    def import_file(self, file: Path, name: str | None) -> list[str]:
        """Returns the names of the conversations that it stored."""
        try:
            if OPENING.match(text := text_of(file)):
                return self._restore(file, text, name)
            if name is None and str(file) == "-":
                raise InputError("Name the conversation with --conversation.")
            found, name = conversations_in(text, self.date_order), file.stem if name is None else name
            if len(found) > 1:
                return self._store_all(_named(found, name))
            if not (request := found[0].read()).messages:
                raise InputError("It holds no messages.")
            say(self._store(name, request))
            for warning in request.warnings:
                say(f"recapper: warning: {file}: {warning}", err=True)
            return [name]
        except (InputError, AccessError) as error:
            self.failed = True
            say(f"recapper: {file}: {error}", err=True)
            return []

    def _restore(self, file: Path, text: str, name: str | None) -> list[str]:
        if (name, self.user) != (None, None):
            raise InputError("An archive names its own conversations and users. Leave out --conversation and --user.")
        names = self.memory.restore(text.split("\n"))
        say(f"{file}: {len(names)} new {'conversation' if len(names) == 1 else 'conversations'}")
        return names

    def _store_all(self, found: dict[str, SavedConversation]) -> list[str]:
        """The lines are printed at the end, since they would break up the progress bar."""
        results: dict[str, str] = {}
        problems: list[str] = []
        with progress_bar("Importing") as advance:
            for done, (name, saved) in enumerate(found.items(), 1):
                try:
                    request = saved.read()
                    problems += [f"warning: {name}: {warning}" for warning in request.warnings]
                    if request.messages:
                        results[name] = self._store(name, request)
                    else:
                        problems.append(f"warning: {name}: It holds no messages.")
                except (InputError, AccessError) as error:
                    self.failed = True
                    problems.append(f"{name}: {error}")
                advance(done, len(found))
        for line in results.values():
            say(line)
        for problem in problems:
            say(f"recapper: {problem}", err=True)
        if not results:
            raise InputError("None of its conversations could be imported.")
        return list(results)

    def _store(self, name: str, request: Request) -> str:
        """Returns the line that reports it."""
        system = [{"role": "system", "content": request.system}] if request.system else []
        added = self.memory.load(name, [*system, *request.messages], user=self.user)
        return f"{name}: {added} new {'message' if added == 1 else 'messages'}"


def _named(found: list[SavedConversation], prefix: str) -> dict[str, SavedConversation]:
    """By their ids, which hold from one export to the next. Where an id is missing or repeated, all are numbered."""
    ids = [saved.id for saved in found]
    keys = ids if all(ids) and len(set(ids)) == len(ids) else range(1, len(found) + 1)
    return {f"{prefix}/{key}": saved for key, saved in zip(keys, found, strict=True)}
