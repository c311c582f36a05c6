"""Fine-tuning examples that hold one exchange: Alpaca's `instruction` and `output`, or `prompt` and `completion`."""

from pydantic import AliasChoices, Field

from recapper.formats.readers import body
from recapper.formats.readers.builder import Builder
from recapper.formats.readers.saved import Record, Request, unread_fields
from recapper.formats.readers.schema import Schema


class _Example(Schema):
    question: str = Field(validation_alias=AliasChoices("instruction", "prompt"))
    answer: str = Field(validation_alias=AliasChoices("output", "completion"))
    input: str | None = Field(None, validation_alias=AliasChoices("input", "context"))
    system: str | None = None
    history: list[tuple[str, str]] | None = None


def claims(record: Record) -> bool:
    return record.keys() >= {"instruction", "output"} or record.keys() >= {"prompt", "completion"}


def read(record: Record) -> Request:
    if isinstance(record.get("prompt"), list) and isinstance(record.get("completion"), list):
        return body.read(record | {"messages": record["prompt"] + record["completion"], "prompt": "", "completion": ""})
    example, builder = _Example.of(record), Builder()
    last = "\n".join(filter(None, [example.question, example.input])), example.answer
    for question, answer in [*(example.history or ()), last]:
        builder.say("user", question)
        builder.say("assistant", answer)
    said = (example.question, example.input, example.answer, example.system)
    warnings = unread_fields(record, ["history", *(key for key, value in record.items() if value in said)])
    return Request(builder.finish(), example.system or None, warnings=warnings)
