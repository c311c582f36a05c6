"""What a model's summary must pass before it is used."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from recapper.errors import BadReplyError, ModelError
from recapper.flow import Flow, together, wait
from recapper.notes.checks.grounding import Problem, unsupported
from recapper.notes.context import NoteContext, in_halves
from recapper.text.chunks import Chunk
from recapper.text.language import LANGUAGES, cue, label, labelled, language_of
from recapper.text.markup import MEMORY, SOURCE, enclose
from recapper.text.sentences import sentences, squeeze
from recapper.text.terms import terms

_SHORTEST_ECHO, _SHORTEST_SENTENCE = 80, 15  # characters; anything shorter may be the same by chance
_FEW_TERMS, _MANY_TERMS = 8, 20
_ENDINGS = "。！？；.!? \n"
_KEY = re.compile(r"\b[A-Za-z]+(?:_[A-Za-z]+)+\b")  # such as next_steps, in a prompt that asks for JSON


@dataclass(frozen=True)
class Verdict:
    """What a check found in a summary."""

    problems: tuple[Problem, ...] = ()
    uncertain: tuple[str, ...] = ()  # claims that the model could neither confirm nor refute

    @property
    def ok(self) -> bool:
        return not self.problems


@dataclass
class _Claim:
    claim: str
    verdict: str


@dataclass
class _Reply:
    claims: list[_Claim]


def verify(context: NoteContext, summary: str, source: str, beside: str = "") -> Flow[Verdict]:
    """First by rule, then claim by claim if there is a model. The summary may borrow words from `beside`."""
    if not summary.strip():
        return Verdict((Problem("blank", ""),))
    problems = yield from wait(lambda: unsupported(summary, source))
    if problems and beside:
        problems = yield from wait(lambda: unsupported(summary, f"{beside}\n{source}"))
    if problems or context.model is None:
        return Verdict(tuple(problems))
    try:
        return (yield from _by_claim(context, summary, source))
    except ModelError as error:
        context.meter.fail(error)
        return Verdict()


def checked(
    context: NoteContext,
    summary: str,
    source: str,
    tokens: int,
    template: str,
    *,
    request: str = "",
    merging: bool = False,
) -> Flow[str]:
    """The summary with its uncertain claims marked, or a `BadReplyError` that says what to mend.

    With `merging`, the source is made of summaries, which may well be copied.
    """
    own, too_long = context.is_own(template), Problem("length", context.length(tokens * 3 // 4))
    flaws = flaws_of_form(context, summary, source, template, request=request, merging=merging)
    refuse([too_long] * (context.count(summary) > tokens) + flaws)
    verdict = yield from verify(context, summary, source, " ".join(_KEY.findall(template)) if own else request)
    refuse(verdict.problems)
    for claim in verdict.uncertain:
        summary = _marked(summary, claim, label(context.language, "uncertain"))
    refuse([too_long] if context.count(summary) > tokens else [])
    return summary


def flaws_of_form(
    context: NoteContext, summary: str, source: str, template: str, *, request: str = "", merging: bool = False
) -> list[Problem]:
    """Why a reply is no summary of this source at all."""
    language, known = language_of(summary), set(terms(summary))
    translated = language != language_of(source)
    flaws = {
        "refusal": cue("replies", "refusal").match(squeeze(summary)),
        "echo": _echoes_prompt(summary, template) or (not merging and _echoes_source(summary, source)),
        "language": translated and language != context.language and not context.is_own(template),
        "unrelated": not known or (not translated and _strays(known, f"{request}\n{source}")),
    }
    return [Problem(kind, "") for kind, found in flaws.items() if found]


def _by_claim(context: NoteContext, summary: str, source: str) -> Flow[Verdict]:
    def judge(part: Chunk) -> Flow[_Reply]:
        return context.ask_json("verify", part.text, _Reply, summary=enclose(MEMORY, summary))

    parts = context.split([source], context.count(summary) + context.reply_room, whole=True)
    replies = [reply for each in (yield from together(in_halves(part, judge) for part in parts)) for reply in each]
    verdicts: dict[str, set[str]] = {}
    known = set(terms(summary))
    for claim in (claim for reply in replies for claim in reply.claims if not known.isdisjoint(terms(claim.claim))):
        verdicts.setdefault(squeeze(claim.claim), set()).add(claim.verdict.strip().lower())
    # One part of a long source is silent on most claims, and parts may word a claim differently.
    refuted = {"contradicted", "unsupported"} if len(replies) == 1 else {"contradicted"}
    doubted = {claim: said for claim, said in verdicts.items() if "supported" not in said}
    return Verdict(
        tuple(Problem("claim", claim) for claim, said in doubted.items() if said & refuted),
        tuple(claim for claim, said in doubted.items() if not said & refuted),
    )


def _marked(summary: str, claim: str, mark: str) -> str:
    """The mark follows the claim's words or, if the model reworded them, the sentence most like them."""
    words, asked = claim.rstrip(_ENDINGS), set(terms(claim))
    if words not in summary:
        words = max(sentences(summary), key=lambda sentence: len(asked.intersection(terms(sentence)))).rstrip(_ENDINGS)
    return summary if words + mark in summary else summary.replace(words, words + mark, 1)


def _strays(known: set[str], source: str) -> bool:
    """People's summaries take over half of their words from the source. Chinese may rightly retell English output."""
    new, words = known.difference(terms(source)), set(filter(str.isascii, known))
    rambles = len(words) > _MANY_TERMS and 4 * len(words - new) < len(words)
    return rambles or (len(known) > _FEW_TERMS and new == known)


def _echoes_prompt(summary: str, template: str) -> bool:
    text, prompt = squeeze(summary), squeeze(template)
    copied = (s for s in map(squeeze, sentences(summary)) if len(s) > _SHORTEST_SENTENCE and s in prompt)
    return f"<{SOURCE}>" in text or 2 * sum(map(len, copied)) > len(text)


def _echoes_source(summary: str, source: str) -> bool:
    """All of it, or a stretch of its transcript."""
    text, whole = squeeze(summary), squeeze(source)
    speakers = tuple(labelled(each, label(each, role), "") for each in LANGUAGES for role in ("user", "assistant"))
    copied = [line for line in map(squeeze, summary.splitlines()) if line.startswith(speakers) and line in whole]
    nearly_all = len(whole) > _SHORTEST_ECHO and whole[: len(whole) * 9 // 10] in text
    return text == whole or nearly_all or (len(copied) > 1 and 2 * sum(map(len, copied)) > len(text))


def refuse(problems: Sequence[Problem]) -> None:
    """Raise a `BadReplyError` that says what to mend, if there is anything."""
    if problems:
        kinds = ", ".join(dict.fromkeys(problem.kind for problem in problems))
        raise BadReplyError(f"A summary failed its check ({kinds}).", "\n".join(map(str, problems[:10])))
