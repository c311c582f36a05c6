"""Which side of a conversation each speaker is on, in files that give only labels and names."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias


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
_OWNER = ("me", "you", "我")
_ALSO_NAMES = ("ai", "bard", "bing", "claude", "me", "you")  # Ai Ling and Claude Martin are people
# People who are called into a chat. A title alone tells no side, since a manager may also be the one who asks.
_TITLES = re.compile(
    r"\b(?:supervisor|manager|specialist|technician|engineer|consultant|adviser|rep|moderator|officer|receptionist"
    r"|dispatcher|concierge|pharmacist|doctor|dr|nurse|lead|team|helpdesk|billing|sales|tech)\b"
    r"|主管|经理|經理|专员|專員|店长|店長|组长|組長|班长|工程师|工程師|师傅|師傅|顾问|顧問|医生|醫生|技术支持|售后|售後|店小二|掌柜"
)
_WITH_THE_USER = re.compile(r"\b(?:wife|husband|son|daughter|mother|father|mum|mom|dad)$|家属|家屬|妻子|丈夫|女儿|儿子")
# The name of a job or a department may open with a word for the people whom it serves.
_SERVING_USERS = re.compile(
    r"\b(?:customer|client|user|guest|visitor)[ _-](?:care|success|services?|experience|relations|relationship"
    r"|operations|advocate|accounts?|manager|specialist|team|rep)\b"
    r"|[客用顾顧][户戶客](?:经理|經理|主管|专员|專員|顾问|顧問|代表|服务|服務|支持|成功|运营|運營|关系|關係|关怀|關懷|体验|體驗)"
)
_CHINESE_STAFF = re.compile(r"客服|[坐座]席|机器人|機器人")
_HAN = re.compile(r"[\u4e00-\u9fff]")
_WORD = re.compile(r"[^\W\d_]+")
_PART_END = re.compile(r"[(\[【|/,]|\s[-–]\s")

Roles: TypeAlias = Mapping[str, str | None]


def role_of(speaker: str) -> str | None:
    """The role that a label holds a word for, such as 'Customer', 'Support agent' or '客服小王'."""
    label = _SERVING_USERS.sub(" staff ", _plain(speaker))
    parts = _WORD.findall(label)
    words = [label, *(part for part in reversed(parts) if len(parts) == 1 or part not in _ALSO_NAMES)]
    if _HAN.search(label[:3]):  # Chinese puts no space between a role and a name
        words.append(label[:2])
    words += _CHINESE_STAFF.findall(label)
    return next((_SIDES[word] for word in words if word in _SIDES), None)


def states_side(label: str) -> bool:
    """Whether it is only a word for the user or the assistant."""
    return _SIDES.get(_plain(label)) in ("user", "assistant")


def has_title(speaker: str) -> bool:
    """Whether it holds a word for a job, as 'Duty manager' and '王经理' do."""
    return bool(_TITLES.search(_plain(speaker)))


def with_role(speaker: str, role: str) -> str:
    """One label for a speaker and a role that the file gives apart, so that 'Tier 2 agent' is not taken for a name."""
    return f"{speaker} ({role_of(role.split()[-1]) or role})" if role else speaker


def cast(speakers: Iterable[str]) -> tuple[dict[str, str], tuple[str, ...]]:
    """Each speaker's role, given the speakers in the order in which they spoke, and warnings of doubt.

    A role word late in a name, as in 'Acme Support' or 'Tom Estate Agent', may be only a part of the name. It counts
    where someone must be the assistant: between two speakers, or beside a labelled user.
    """
    hinted = {speaker: role_of(speaker) for speaker in dict.fromkeys(speakers)}
    stated = {speaker: role if _states_role(speaker) else None for speaker, role in hinted.items()}
    people = [hinted[speaker] for speaker, role in stated.items() if role != "system"]
    roles, other = _sides(stated), _sides(hinted)
    if _has_labelled_user(stated) or (len(people) == 2 and "system" not in people):
        roles, other = other, roles
    unsure = [speaker for speaker in roles if hinted[speaker] != stated[speaker] and roles[speaker] != other[speaker]]
    unsure += _on_either_side(stated, hinted, roles)
    return roles, tuple(_doubt(speaker, roles[speaker]) for speaker in dict.fromkeys(unsure))


def _on_either_side(stated: Roles, hinted: Roles, roles: Roles) -> Iterator[str]:
    """Those who may have been called into a chat, and those with a job who may be the one who asks."""
    has_user = _has_labelled_user(stated)
    may_hand_over = sum(role != "system" for role in stated.values()) > 2 and (has_user or _has_staff(stated))
    asker = next((speaker for speaker, role in hinted.items() if not role and "user" not in hinted.values()), None)
    for speaker, role in hinted.items():
        if role:
            in_doubt = role == "user" and has_user and not _has_labelled_user([speaker])  # as 'Customer Champion'
        elif has_title(speaker):
            in_doubt = roles[speaker] == "user" or speaker == asker
        else:
            in_doubt = may_hand_over and speaker != asker
        if in_doubt:
            yield speaker


def _states_role(speaker: str) -> bool:
    """A role word opens it or a part of it, as in 'Agent Bo' and 'Bo (agent)', or it is a bot's name."""
    label = _plain(speaker)
    openings = [word for part in _PART_END.split(label) for word in _WORD.findall(part)[:1]]
    opens_with_role = any(role_of(word) for word in openings if word not in _ALSO_NAMES)
    is_labelled = is_label(label) or _has_labelled_user([speaker])
    return opens_with_role or is_labelled or label.endswith("bot") or len(_WORD.findall(label)) == 1


def _sides(stated: Roles) -> dict[str, str]:
    """Those with no role are the assistant's side if they talk to a labelled user.

    Two such speakers are the two sides, and the first is the user. In a larger group, each one is a user, but a
    'Supervisor' beside an 'Agent' is on the agent's side.
    """
    sides = [role for role in stated.values() if role != "system"]
    if sides == [None, None]:
        others = iter(["user", "assistant"])
        return {speaker: role or next(others) for speaker, role in stated.items()}
    # Beside 'Me' and a bot, the others are the members of a group.
    asking = [speaker for speaker in stated if "assistant" not in sides or _plain(speaker) not in _OWNER]
    answering = _has_labelled_user(asking) or ("user" in sides and len(sides) == 2)
    has_staff = _has_staff(stated)

    def side(speaker: str) -> str:
        if len(sides) > 2 and _WITH_THE_USER.search(_plain(speaker)):
            return "user"
        return "assistant" if answering or (has_staff and len(sides) > 2 and has_title(speaker)) else "user"

    return {speaker: role or side(speaker) for speaker, role in stated.items()}


def _has_labelled_user(speakers: Iterable[str]) -> bool:
    """As 'Customer' and 'Ann (customer)' are."""
    users = (_plain(speaker) for speaker in speakers if role_of(speaker) == "user")
    return any(_SIDES.get(part.strip(" )]】")) == "user" for user in users for part in _PART_END.split(user))


def _has_staff(stated: Roles) -> bool:
    """A bot with a name of its own may be only a member of a group."""
    assistants = [_plain(speaker) for speaker, role in stated.items() if role == "assistant"]
    return any(is_label(label) or not label.endswith("bot") for label in assistants)


def _doubt(speaker: str, role: str) -> str:
    doubt = "a name or a role" if role_of(speaker) else "on either side"
    return (
        f"{speaker!r} could be {doubt}, and is read with the role {role!r}. "
        "To set the role, rename the speaker, as in 'Tom (customer)' or 'Tom (agent)'."
    )


def is_label(speaker: str) -> bool:
    """Whether it is only a word for a role, and so nobody's name."""
    return _plain(speaker) in _SIDES


def as_name(speaker: str) -> str:
    """The speaker without the characters that OpenAI refuses in a message's `name`."""
    return re.sub(r"[\s<|\\/>]+", "_", speaker.strip())


def _plain(speaker: str) -> str:
    return unicodedata.normalize("NFKC", speaker).casefold().strip(" .:。")
