"""What a model's summary must pass before it is used."""

from dataclasses import dataclass

from recapper.errors import BadReplyError, ModelError
from recapper.flow import Flow
from recapper.notes.summaries.grounding import Problem, unsupported
from recapper.notes.writer import Writer
from recapper.text.language import cue, label, language_of
from recapper.text.markup import MEMORY, SOURCE, enclose
from recapper.text.sentences import squeeze
from recapper.text.terms import terms

_SHORTEST_ECHO = 80


@dataclass(frozen=True)
class Verdict:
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


def verify(writer: Writer, summary: str, source: str) -> Flow[Verdict]:
    """First by rule, then claim by claim if there is a model. If that call fails, the rules decide."""
    if not summary.strip():
        return Verdict((Problem("blank", ""),))
    if (problems := unsupported(summary, source)) or writer.model is None:
        return Verdict(tuple(problems))
    verdicts: dict[str, set[str]] = {}
    parts = writer.split([source], writer.count(summary) + writer.reply_room, whole=True)
    try:
        for part in parts:
            reply = yield from writer.ask_json("verify", part.text, _Reply, summary=enclose(MEMORY, summary))
            for claim in reply.claims:
                verdicts.setdefault(claim.claim.strip(), set()).add(claim.verdict.strip().lower())
    except ModelError as error:
        writer.meter.fail(error)
        return Verdict()
    # One part of a long source is silent on most claims, and parts may word a claim differently.
    refuted = {"contradicted", "unsupported"} if len(parts) == 1 else {"contradicted"}
    doubted = {claim: said for claim, said in verdicts.items() if claim and "supported" not in said}
    return Verdict(
        tuple(Problem("claim", claim) for claim, said in doubted.items() if said & refuted),
        tuple(claim for claim, said in doubted.items() if not said & refuted),
    )


def checked(writer: Writer, summary: str, source: str, tokens: int, template: str) -> Flow[str]:
    """The summary with its uncertain claims marked, or a `BadReplyError` that says what to mend."""
    _refuse(_flaws(writer, summary, source, tokens, template))
    verdict = yield from verify(writer, summary, source)
    _refuse(list(verdict.problems))
    mark = label(writer.language, "uncertain")
    for claim in verdict.uncertain:
        words = claim.rstrip("。.")
        summary = (
            summary.replace(words, words + mark, 1) if words in summary else summary + mark * (mark not in summary)
        )
    _refuse([Problem("length", writer.length(tokens * 3 // 4))] * (writer.count(summary) > tokens))
    return summary


def _flaws(writer: Writer, summary: str, source: str, tokens: int, template: str) -> list[Problem]:
    text, known = squeeze(summary), set(terms(summary))
    opening = squeeze(template)[:60]
    copied = len(text) > _SHORTEST_ECHO and (text in squeeze(template) or squeeze(source)[:-10] in text)
    flaws = {
        Problem("length", writer.length(tokens * 3 // 4)): writer.count(summary) > tokens,
        Problem("refusal", ""): cue("replies", "refusal").match(text),
        Problem("echo", ""): copied or text == squeeze(source) or f"<{SOURCE}>" in text or opening in text,
        Problem("language", ""): language_of(summary) not in (writer.language, language_of(source)),
        Problem("unrelated", ""): not known or (len(known) > 8 and known.isdisjoint(terms(source))),
    }
    return [flaw for flaw, found in flaws.items() if found]


def _refuse(problems: list[Problem]) -> None:
    if problems:
        kinds = ", ".join(dict.fromkeys(problem.kind for problem in problems))
        raise BadReplyError(f"A summary failed its check ({kinds}).", "\n".join(map(str, problems[:10])))
