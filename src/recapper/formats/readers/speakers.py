"""Which side of a conversation each speaker is on, in files that give only labels and names."""

import re
import unicodedata
from collections.abc import Iterable


def _by_word(words: dict[str, str]) -> dict[str, str]:
    return {word: role for role, listed in words.items() for word in listed.split()}


# A line that opens with one of these labels starts a message.
LABELS = _by_word(
    {
        "user": "user customer client human caller guest visitor buyer me you "
        "用户 用戶 客户 客戶 顾客 顧客 买家 買家 访客 訪客 使用者 我",
        "assistant": "assistant agent ai bot chatbot support operator representative advisor seller chatgpt claude "
        "客服 人工客服 智能客服 在线客服 助手 ai助手 助理 坐席 座席 机器人 機器人 卖家 賣家 商家",
        "system": "system 系统 系統",
    }
)
# These tell the side of someone who is known to be a speaker, but "Model: A52" starts no message.
_SIDES = LABELS | _by_word(
    {
        "user": "end-user requester contact inbound incoming",
        "assistant": "gpt model bard bing admin staff service outbound outgoing",
    }
)
_ALSO_NAMES = ("ai", "bard", "bing", "claude", "me", "you")  # Ai Ling and Claude Martin are people


def role_of(speaker: str) -> str | None:
    """The role that a label states, such as 'Customer', 'Support agent' or '客服小王'."""
    label = _plain(speaker)
    parts = re.findall(r"[^\W\d_]+", label)
    words = [label, *(part for part in reversed(parts) if len(parts) == 1 or part not in _ALSO_NAMES)]
    if not label.isascii():
        words.append(label[:2])
    return next((_SIDES[word] for word in words if word in _SIDES), None)


def cast(speakers: Iterable[str]) -> dict[str, str]:
    """Each speaker's role, given the speakers in the order in which they spoke.

    Those whose label states no role are the assistant's side if they talk to a labelled user. Two such speakers are
    the two sides, and the first is the user. In a larger group, each one is a user.
    """
    stated = {speaker: role_of(speaker) for speaker in dict.fromkeys(speakers)}
    sides = [role for role in stated.values() if role != "system"]
    labelled_user = any(LABELS.get(_plain(speaker)) == "user" for speaker in stated)
    if sides == [None, None]:
        others = iter(["user", "assistant"])
        return {speaker: role or next(others) for speaker, role in stated.items()}
    answering = "assistant" not in sides and "user" in sides and (labelled_user or len(sides) == 2)
    return {speaker: role or ("assistant" if answering else "user") for speaker, role in stated.items()}


def is_label(speaker: str) -> bool:
    """Whether it is only a word for a role, and so nobody's name."""
    return _plain(speaker) in _SIDES


def as_name(speaker: str) -> str:
    """The speaker without the characters that OpenAI refuses in a message's `name`."""
    return re.sub(r"[\s<|\\/>]+", "_", speaker.strip())


def _plain(speaker: str) -> str:
    return unicodedata.normalize("NFKC", speaker).casefold().strip(" .:。")
