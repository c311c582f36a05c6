"""Checking the records of a file. Only the readers import this, since pydantic is slow to load."""

from collections.abc import Iterator
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from recapper.errors import InputError
from recapper.formats.readers.saved import Record, holds_words


class Schema(BaseModel):
    """The fields of a JSON record that a reader uses."""

    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True, extra="allow")

    @classmethod
    def of(cls, record: Record, number: int | None = None) -> Self:
        """The record's number, counted from 1, is for the error."""
        try:
            return cls.model_validate(record)
        except ValidationError as error:
            first = error.errors()[0]
            what = "The conversation" if number is None else f"Record {number}"
            cause = "Input should be an object" if first["type"] == "model_type" else first["msg"]
            place = ".".join(map(str, first["loc"]))
            raise InputError(f"{what} is damaged, or its format has changed. {place}: {cause}.") from error

    def unread(self) -> Iterator[str]:
        """The names of the record's other fields that hold words, also within the fields that are used."""
        yield from (name for name, value in (self.model_extra or {}).items() if holds_words(value))
        for name, value in vars(self).items():
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, Schema):
                    yield from (f"{name}.{inner}" for inner in each.unread())
