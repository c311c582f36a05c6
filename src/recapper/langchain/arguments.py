"""LangChain's arguments as recapper's settings."""

import difflib
import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.runnables import Runnable, RunnableConfig

from recapper.errors import SettingsError
from recapper.formats.langchain.restoring import from_core
from recapper.measures import Measure, parse_keep, parse_trigger
from recapper.messages import Message
from recapper.models.usage import read
from recapper.settings import DEFAULT_SHARE, SMALLEST_CHUNK, Settings

DEFAULT_KEEP = ("messages", 20)  # LangChain's, which goes with a trigger
UNKNOWN_WINDOW_BUDGET = 100_000
_HEADROOM = 1.15  # of the default budget over a trigger, so that the trigger is what fires
_DEPRECATED = {"max_tokens_before_summary": ("trigger", "tokens"), "messages_to_keep": ("keep", "messages")}
_CHUNK_NAMES = ("trim_tokens_to_summarize", "max_tokens")
_OWN_NAMES = ("store", "memory", "user", "carry_over", "trim_state")
_NAMES = (*(field.name for field in fields(Settings)), *_CHUNK_NAMES, *_OWN_NAMES)


def settings_from(arguments: Mapping[str, Any], base: Settings | None) -> dict[str, Any]:
    """What to set on top of `base`, which are the settings of the user's own `Memory`."""
    given = _checked(arguments)
    if isinstance(model := given.get("model"), str):
        given["model"] = model = init_chat_model(model)
    _read_summarizer(given)
    if "model" in given:
        given = {"base_url": None, "temperature": None, "timeout": None} | given
    if isinstance(prompt := given.get("summary_prompt"), str):
        given["summary_prompt"] = _unescaped(prompt)
    _read_chunk_size(given)

    merged = {**(base.given() if base else {}), **given}
    if "trigger" in given and merged.get("keep") is None:
        given["keep"] = merged["keep"] = DEFAULT_KEEP
    window, budget = merged.get("window") or _window_of(model), merged.get("budget")
    if window and not (type(budget) is int and budget > window):  # the summariser's may be smaller than the agent's
        given["window"] = merged["window"] = window
    if callable(given.get("token_counter")):
        given |= _counting(given["token_counter"], merged)
    if budget is None and base is None:
        given["budget"] = _default_budget(given)
    return {"join_memory": False} | given


def agents_budget(model: object, settings: Settings) -> int | None:
    """What the default would be for this model's window, where that is less than it is."""
    if not (window := _window_of(model)):
        return None
    triggers = [dict(clause) for clause in settings.triggers.clauses]
    given = {"window": window, "trigger": triggers, "reply_tokens": settings.reply_tokens}
    budget = _default_budget(given) or int(min(DEFAULT_SHARE * window, window - settings.reply_tokens))
    return budget if 0 < budget < settings.ceiling else None


def _checked(arguments: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in arguments.items() if name not in _DEPRECATED}
    for name in given.keys() - _NAMES:
        close = difflib.get_close_matches(name, _NAMES, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The arguments are: {', '.join(_NAMES)}."
        raise SettingsError(f"SummarizationMiddleware has no argument {name!r}. {hint}")
    for old in arguments.keys() & _DEPRECATED:
        new, unit = _DEPRECATED[old]
        warnings.warn(f'{old} is deprecated. Use {new}=("{unit}", N).', DeprecationWarning, stacklevel=4)
        if given.get(new) is None and arguments[old] is not None:
            given[new] = (unit, arguments[old])
    return given


def _window_of(model: object) -> int | None:
    window = read(model, "num_ctx") or read(model, "profile", "max_input_tokens")
    return window if isinstance(window, int) else None


def _default_budget(given: Mapping[str, Any]) -> int | None:
    window = given.get("window")
    measures = (measure for clause in parse_trigger(given.get("trigger"), window).clauses for measure in clause)
    wanted = round(_HEADROOM * max((amount for unit, amount in measures if unit == "tokens"), default=0))
    if not window:
        return max(wanted, UNKNOWN_WINDOW_BUDGET)
    return min(wanted, window - given.get("reply_tokens", 0)) if wanted > DEFAULT_SHARE * window else None


def _unescaped(prompt: str) -> str:
    """A prompt written for `str.format` has its braces doubled. Any other is taken as it stands."""
    try:
        return prompt.format(messages="{messages}")
    except (KeyError, IndexError, ValueError, AttributeError):
        return prompt


def _read_chunk_size(given: dict[str, Any]) -> None:
    sizes = {name: size for name in _CHUNK_NAMES if (size := given.pop(name, None)) is not None}
    if len(sizes) + ("chunk_size" in given) > 1:
        raise SettingsError("trim_tokens_to_summarize, max_tokens and chunk_size set one thing. Give one of them.")
    for name, size in sizes.items():
        if type(size) is not int or size < 1:
            raise SettingsError(f"{name} must be a number of tokens from 1 up, not {size!r}.")
        given["chunk_size"] = ("tokens", max(size, SMALLEST_CHUNK))


def _read_summarizer(given: dict[str, Any]) -> None:
    """With a summarizer, `model` gives its profile and is never called."""
    match summarizer := given.pop("summarizer", None):
        case str():
            given["model"] = init_chat_model(summarizer)
        case BaseChatModel():
            given["model"] = summarizer
        case Runnable() | object(__call__=_):
            given |= {"model": None, "summarizer": _of_core_messages(summarizer)}
        case None:
            pass
        case _:
            raise SettingsError(f"summarizer must be a model, a Runnable or a function, not {summarizer!r:.60}.")


def _of_core_messages(summarizer: Any) -> Callable[[list[Message]], Any]:
    def summarise(bodies: list[Message]) -> Any:
        messages = from_core(bodies, ())
        if not isinstance(summarizer, Runnable):
            return summarizer(messages)
        # The empty list replaces the callbacks of the surrounding run, which feed its streams.
        config: RunnableConfig = {"tags": ["nostream"], "callbacks": []}
        only_async = inspect.iscoroutinefunction(getattr(summarizer, "afunc", None)) and not hasattr(summarizer, "func")
        return (summarizer.ainvoke if only_async else summarizer.invoke)(messages, config)

    return summarise


def _counting(count: Callable[..., int], settings: Mapping[str, Any]) -> dict[str, Any]:
    """LangChain's counter is given messages, and recapper's is given text."""
    if count is count_tokens_approximately:  # LangChain's default, which it also takes to mean "choose for me"
        return {"token_counter": None}
    letter = count([HumanMessage("a")])
    if count([HumanMessage("a few more words " * 10)]) > letter:
        return {"token_counter": lambda text: max(count([HumanMessage(text)]) - letter + 1, 1) if text.strip() else 0}
    each = count([HumanMessage("a"), HumanMessage("b")]) - letter
    if each <= 0:
        raise SettingsError("token_counter must take a list of messages, and give more for more or longer ones.")

    def in_messages(measure: Measure) -> tuple[str, int]:
        return ("messages", -(-measure.amount // each)) if measure.unit == "tokens" else measure

    # It counts messages, as `len` does, so its "tokens" are messages, and the budget needs another counter.
    window, keep = settings.get("window"), settings.get("keep")
    clauses = parse_trigger(settings.get("trigger"), window).clauses
    return {
        "token_counter": None,
        "trigger": [dict(sorted(map(in_messages, clause))) for clause in clauses],
        "keep": keep and in_messages(parse_keep(keep, window)),
    }
