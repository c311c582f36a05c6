"""Every setting, checked when it is given. docs/reference.md explains each."""

import difflib
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypedDict, get_args

from recapper.errors import SettingsError
from recapper.measures import Measure, Trigger, parse_keep, parse_trigger
from recapper.policy import Policy
from recapper.text.tokens import CountTokens

if TYPE_CHECKING:
    from pydantic import BaseModel

StrategyName: TypeAlias = Literal["tiered", "window", "summary", "by-length"]
PresetName: TypeAlias = Literal["general", "chat", "support", "agent"]
ToolRule: TypeAlias = Literal["keep", "keep_latest", "blank_first"]

DEFAULT_SHARE = 0.7  # of the window, when no budget is given
DEFAULT_POLICY = Policy()
SMALLEST_CHUNK = 50
_AT_LEAST = {"window": 1, "reply_tokens": 0, "chunk_overlap": 0, "episode_events": 1, "episode_tokens": 1}


Amount: TypeAlias = tuple[Literal["tokens", "messages", "turns", "fraction"], float] | Mapping[str, float]


class SettingsDict(TypedDict, total=False):
    """The keywords of `Memory`, for editors and type checkers. `Settings` has their defaults."""

    budget: int | float | None
    window: int | None
    reply_tokens: int
    token_counter: CountTokens | str | None
    strategy: StrategyName
    trigger: Amount | Sequence[Amount] | None
    keep: Amount | None
    preset: PresetName | None
    policy: Policy
    note_kinds: Sequence[Any]
    tool_policy: Mapping[str, ToolRule] | None
    join_memory: bool
    stub_handles: bool
    model: object
    base_url: str | None
    temperature: float | None
    timeout: float | None
    summarizer: Callable[[list[Any]], Any] | None
    background: bool | Callable[[Any], object]
    chunk_size: int | tuple[Literal["characters", "tokens"], int] | None
    chunk_overlap: int
    summary_prompt: str | None
    reduce_prompt: str | None
    one_pass: bool
    facts_every_turn: bool
    facts_in_system: bool
    fact_schema: "type[BaseModel] | None"
    on_signal: Callable[[Any], object] | None
    recall: bool
    mask: Callable[[str], str] | None
    embedder: object
    episode_events: int | None
    episode_tokens: int | None
    episode_on_finish: bool
    episode_boundary: Literal["daily"] | timedelta | float | None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of a `Memory`, with their defaults, checked."""

    # What is sent
    budget: int | float | None = None
    window: int | None = None
    reply_tokens: int = 0
    token_counter: CountTokens | str | None = None
    strategy: StrategyName = "tiered"
    trigger: Any = None
    keep: Any = None
    preset: PresetName | None = None
    policy: Policy = DEFAULT_POLICY
    note_kinds: Sequence[Any] = ()
    tool_policy: Mapping[str, ToolRule] | None = None
    join_memory: bool = True
    stub_handles: bool = True
    # Who writes the notes, and how
    model: Any = None
    base_url: str | None = None
    temperature: float | None = None
    timeout: float | None = None
    summarizer: Callable[[list[Any]], Any] | None = None
    background: bool | Callable[[Any], object] = False
    chunk_size: int | Sequence[Any] | None = None
    chunk_overlap: int = 0
    summary_prompt: str | None = None
    reduce_prompt: str | None = None
    one_pass: bool = False
    # Facts, signals and recall
    facts_every_turn: bool = False
    facts_in_system: bool = False
    fact_schema: Any = None
    on_signal: Callable[[Any], object] | None = None
    recall: bool = True
    mask: Callable[[str], str] | None = None
    embedder: Any = None
    # When an episode ends
    episode_events: int | None = 20
    episode_tokens: int | None = None
    episode_on_finish: bool = True
    episode_boundary: Literal["daily"] | timedelta | float | None = None

    @classmethod
    def of(cls, **given: Any) -> Self:
        _refuse_unknown("setting", given, cls)
        return cls(**given)

    def __post_init__(self) -> None:
        _one_of("strategy", self.strategy, get_args(StrategyName))
        _one_of("preset", self.preset, (None, *get_args(PresetName)))
        for field in fields(self):
            value, least = getattr(self, field.name), _AT_LEAST.get(field.name)
            if field.type is bool:
                _one_of(field.name, value, (True, False))
            elif least is not None and value is not None and (type(value) is not int or value < least):
                raise SettingsError(f"{field.name} must be a whole number from {least} up, not {value!r}.")
        for name in ("summary_prompt", "reduce_prompt"):
            if (template := getattr(self, name)) is not None and "{messages}" not in str(template):
                raise SettingsError(f"{name} needs a {{messages}} placeholder, where the conversation goes.")
        idle = [
            name for name in self.model_options if self.model is None and not (name == "timeout" and self.summarizer)
        ]
        if idle:
            raise SettingsError(f"{idle[0]} belongs to a summariser: give model= too.")
        for name in ("on_signal", "summarizer", "mask"):
            if not (getattr(self, name) is None or callable(getattr(self, name))):
                raise SettingsError(f"{name} must be a function.")
        if not callable(self.background):
            _one_of("background", self.background, (True, False))
        if not (self.fact_schema is None or hasattr(self.fact_schema, "model_fields")):
            raise SettingsError("fact_schema must be a pydantic model.")
        _check_tool_policy(self.tool_policy)
        if not isinstance(self.policy, Policy):
            raise SettingsError("policy must be a recapper.Policy, as in policy=Policy(kept_share=0.5).")
        _ = self.ceiling, self.triggers, self.kept, self.chunk, self.idle_gap

    @cached_property
    def ceiling(self) -> int:
        """The budget in tokens."""
        budget = DEFAULT_SHARE if self.budget is None else self.budget
        if type(budget) is int and budget > 0:
            if self.window and budget > self.window - self.reply_tokens:
                raise SettingsError(f"A budget of {budget} and the reply do not fit a window of {self.window}.")
            return budget
        if not (isinstance(budget, float) and 0 < budget <= 1):
            raise SettingsError(f"budget must be a number of tokens, or a fraction of the window, not {budget!r}.")
        if not self.window:
            raise SettingsError("Give budget= in tokens, or the model's window=, as in window=128_000.")
        if self.reply_tokens >= self.window:
            raise SettingsError(f"A reply of {self.reply_tokens} tokens leaves nothing of a window of {self.window}.")
        return min(round(budget * self.window), self.window - self.reply_tokens)

    @cached_property
    def triggers(self) -> Trigger:
        return parse_trigger(self.trigger, self.window)

    @cached_property
    def kept(self) -> Measure | None:
        return None if self.keep is None else parse_keep(self.keep, self.window)

    @cached_property
    def chunk(self) -> tuple[str, int] | None:
        """The unit and size of a chunk. The overlap is in the same unit."""
        match ("characters", self.chunk_size) if isinstance(self.chunk_size, int) else self.chunk_size:
            case None:
                return None
            case ["characters" | "tokens" as unit, int(size)] if size >= max(SMALLEST_CHUNK, 2 * self.chunk_overlap):
                return unit, size
        raise SettingsError(
            f'chunk_size must be a number of characters or ("tokens", N), at least {SMALLEST_CHUNK} '
            f"and at least twice chunk_overlap, not {self.chunk_size!r}."
        )

    @cached_property
    def idle_gap(self) -> timedelta | None:
        match self.episode_boundary:
            case None | "daily":
                return None
            case timedelta() as gap if gap > timedelta(0):
                return gap
            case int() | float() as seconds if seconds > 0:
                return timedelta(seconds=seconds)
        raise SettingsError('episode_boundary must be "daily", or an idle gap as a timedelta or in seconds.')

    @property
    def has_summariser(self) -> bool:
        """Whether summaries are written, and not only quoted."""
        return self.model is not None or self.summarizer is not None

    @property
    def sets_episode_trigger(self) -> bool:
        """Whether the program has said when an episode ends, and so wants episodes written as they end."""
        triggers = (field for field in fields(self) if field.name.startswith("episode_"))
        return any(getattr(self, field.name) not in (field.default, None, False) for field in triggers)

    @property
    def model_options(self) -> dict[str, Any]:
        options = {"base_url": self.base_url, "temperature": self.temperature, "timeout": self.timeout}
        return {name: value for name, value in options.items() if value is not None}

    def given(self) -> Mapping[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def load_settings(path: str | PathLike[str]) -> dict[str, Any]:
    """The keywords in a TOML file, for `Memory(store, **load_settings(path))`."""
    try:
        given = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"{path} cannot be read as a UTF-8 TOML file: {error}") from error
    if isinstance(numbers := given.get("policy"), dict):
        _refuse_unknown("policy field", numbers, Policy)
        given["policy"] = Policy(**numbers)
    words = {name: given[name] for name in ("strategy", "preset", "episode_boundary") if name in given}
    return given | {name: word.lower() for name, word in words.items() if isinstance(word, str)}


def _refuse_unknown(what: str, given: Mapping[str, Any], known_to: type) -> None:
    known = [field.name for field in fields(known_to)]
    for name in given.keys() - known:
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The {what}s are: {', '.join(known)}."
        raise SettingsError(f"There is no {what} {name!r}. {hint}")


def _check_tool_policy(tool_policy: object) -> None:
    if not isinstance(tool_policy, Mapping | None):
        raise SettingsError('tool_policy must map the names of tools to rules, as in {"ask_user": "keep"}.')
    for tool, rule in (tool_policy or {}).items():
        _one_of(f"tool_policy[{tool!r}]", rule, get_args(ToolRule))


def _one_of(name: str, value: object, allowed: Sequence[object]) -> None:
    if value not in allowed:
        raise SettingsError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")
