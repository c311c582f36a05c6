"""The chat APIs that the proxy fits, and where each keeps the parts of a request."""

import re
from dataclasses import dataclass
from typing import Any, TypeAlias

from recapper.errors import InputError

Body: TypeAlias = dict[str, Any]

# Chat routes of Gemini, Bedrock and Ollama, whose requests are not fitted.
_OTHER_CHAT = re.compile(r"(:(streamG|g)enerateContent|/converse(-stream)?|/invoke(-with-response-stream)?|/api/chat)$")


@dataclass(frozen=True)
class Api:
    name: str
    route: re.Pattern[str]  # its group `count` matches where the route only counts tokens
    messages_field: str
    system_field: str | None  # of a prompt that goes beside the messages
    schema_fields: tuple[str, ...]  # providers write these into the prompt
    user_fields: tuple[str, ...]

    def messages(self, body: Body) -> list[Any]:
        if body.get("previous_response_id") or (self is RESPONSES and body.get("conversation")):
            raise InputError("The provider holds its history, through previous_response_id or conversation.")
        messages = body.get(self.messages_field)
        if self is RESPONSES and isinstance(messages, str):
            return [{"role": "user", "content": messages}]
        if not (isinstance(messages, list) and messages):
            raise InputError(f"The body is not a JSON object with a list in {self.messages_field!r}.")
        return messages

    def system(self, body: Body) -> Any:
        """It is None only where the API has no such field, since None lets notes go into a system message."""
        return (body.get(self.system_field) or "") if self.system_field else None

    def schemas(self, body: Body) -> list[Any]:
        given = filter(None, (_at(body, field) for field in self.schema_fields))
        return [schema for value in given for schema in (value if isinstance(value, list) else [value])]

    def user(self, body: Body) -> str:
        given = (_at(body, field) for field in self.user_fields)
        return next((str(value).strip() for value in given if type(value) in (str, int) and value != ""), "")

    def with_messages(self, body: Body, messages: list[Any], system: Any = None) -> Body:
        beside = {self.system_field: system} if self.system_field and system else {}
        return body | {self.messages_field: messages} | beside

    def only_counts(self, path: str) -> bool:
        return bool((match := self.route.search(path)) and match.groupdict().get("count"))


OPENAI = Api(
    name="openai",
    route=re.compile("/chat/completions/?$"),
    messages_field="messages",
    system_field=None,
    schema_fields=("tools", "functions", "response_format"),
    user_fields=("user", "safety_identifier"),
)
RESPONSES = Api(
    name="responses",
    route=re.compile("/responses(?P<count>/input_tokens)?/?$"),
    messages_field="input",
    system_field="instructions",
    schema_fields=("tools", "text.format"),
    user_fields=("user", "safety_identifier"),
)
ANTHROPIC = Api(
    name="anthropic",
    route=re.compile("(^|/v1)/messages(?P<count>/count_tokens)?/?$"),
    messages_field="messages",
    system_field="system",
    schema_fields=("tools", "output_config"),
    user_fields=("metadata.user_id",),
)


def api_of(method: str, path: str) -> Api | None:
    return next((api for api in (OPENAI, RESPONSES, ANTHROPIC) if method == "POST" and api.route.search(path)), None)


def is_other_chat(method: str, path: str) -> bool:
    return method == "POST" and bool(_OTHER_CHAT.search(path))


def _at(value: Any, dotted_path: str) -> Any:
    for name in dotted_path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value
