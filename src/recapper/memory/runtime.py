"""The settings, with everything that they name made ready."""

from dataclasses import dataclass
from typing import Self

from recapper.errors import SettingsError
from recapper.models import Embedder, Meter, Model
from recapper.notes.context import NoteContext
from recapper.notes.forgetting import NOTHING_FORGOTTEN, Forgotten
from recapper.notes.kinds import NoteKinds
from recapper.notes.reader.backoff import Backoff
from recapper.settings import Settings
from recapper.text.language import Language
from recapper.text.tokens import counting_function
from recapper.view.counter import TokenCounter


@dataclass(frozen=True)
class Runtime:
    """The settings, and the objects that are made from them once: the counter, the models and the kinds of note."""

    settings: Settings
    counter: TokenCounter
    model: Model | None
    embedder: Embedder | None
    kinds: NoteKinds
    backoff: Backoff

    @classmethod
    def of(cls, settings: Settings, like: "Runtime | None" = None) -> Self:
        """Whatever is set as it was in `like` is shared with it, along with its counts and its cool-down."""

        def same(*names: str) -> bool:
            return like is not None and all(getattr(settings, n) is getattr(like.settings, n) for n in names)

        return cls(
            settings,
            like.counter if like and same("token_counter") else TokenCounter(counting_function(settings.token_counter)),
            like.model if like and same("model", "base_url", "temperature", "timeout") else _model(settings),
            like.embedder if like and same("embedder") else _embedder(settings),
            NoteKinds(settings.note_kinds, settings.tool_policy),
            like.backoff if like and same("model") else Backoff(),
        )

    def note_context(self, language: Language, meter: Meter, forgotten: Forgotten = NOTHING_FORGOTTEN) -> NoteContext:
        return NoteContext(self.settings, self.model, self.counter.text, language, meter, forgotten)


def _model(settings: Settings) -> Model | None:
    if isinstance(settings.model, Model) and settings.model_options:
        raise SettingsError(f"Give {next(iter(settings.model_options))} to the Model itself, as its keyword.")
    if settings.model is None or isinstance(settings.model, Model):
        return settings.model
    return Model(settings.model, **settings.model_options)


def _embedder(settings: Settings) -> Embedder | None:
    given = settings.embedder
    return given if given is None or isinstance(given, Embedder) else Embedder(given)
