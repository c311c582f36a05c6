"""What the words before and after a colon tell: a person who speaks, or a field of a message such as "Address:"."""

import re

from recapper.formats.readers.speakers import has_title, is_label, role_of

_FIELDS = """
    account action address amount answer app args attachment balance bcc brand browser budget card case category cause
    cc chat city code colour color command comment conclusion cons content cost count country date deadline delivery
    description detail device dob edit email e-mail error eta example exception expected actual fault feedback file
    fix from fyi goal host hour id important info input invoice issue item key language link location log login
    message method mobile model name nb no note number option order os output password path payment phone plan policy
    port postcode price priority problem product pros ps p.s qty quantity question rating re reason ref reference
    reminder request response result return role secret sent serial size sku solution source status step story subject
    summary symptom task tel ticket time tip title to token topic total traceback tracking transcript type update url
    username value version warning website zip
"""
_FIELD = re.compile(rf"(?:{'|'.join(map(re.escape, _FIELDS.split()))})(?:e?s)?")
_ALSO_SIDES = ("model", "question", "answer", "request", "response", "input", "output", "chat", "host", "问题")
_FIELD_NAME = re.compile(r"user[- ]agent|\w+(?:error|exception|warning)")
_CHINESE_FIELD = re.compile(
    r"(?:地址|电话|電話|热线|手机|邮箱|邮编|[单編编账帳型工机卡]号|號|号码|名|名称|日期|时间|時間|金额|金額|价格|费用|总计|合计|数量|备注|備註"
    r"|注|注意|事项|提示|说明|說明|原因|问题|問題|错误|錯誤|报错|状态|狀態|结果|結果|如下|例如|比如|示例|步骤|步|方案|方式|建议|总结|版本|链接"
    r"|密码|标题|主题|内容|类型|商品|颜色|尺码|规格|收件人|收货人|联系人|信息|描述|现象|故障|评价|反馈|态度|等级|记录|优点|缺点|码|(?<![a-z])id)[\d一二三四五]*$"
)
_CHINESE_NAME = (
    r"[小老阿][\u4e00-\u9fff]|[a-z]+|\d+号?|[王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何林罗羅郑鄭梁谢謝宋唐许許韩韓冯邓曹彭曾肖田董潘袁蔡]"
    r"[\u4e00-\u9fff]{0,2}"
)
_CHINESE_ROLE = (
    r"(?:值班|高级|专属|在线|人工|智能|售前|售后|技术|维修|投诉|物流)?"
    r"(?:客服|[坐座]席|机器人|主管|经理|經理|专员|專員|店长|店長|组长|工程师|工程師|师傅|師傅|顾问|医生|技术支持|售后){1,2}"
)
_FIRM = r"(?:(?![我你您他她了过的问找给转请]|联系|咨询)[\u4e00-\u9fff]){2,4}(?=客服)"
_CHINESE_STAFF = re.compile(
    rf"(?:{_CHINESE_NAME}|{_FIRM})?\W*{_CHINESE_ROLE}[\W_]*(?:{_CHINESE_NAME}|(\w)\1)?\W*",
)
_DETERMINER = re.compile(r"(?:my|our|your|his|her|their|the|an?|to|for|dear)\s", re.IGNORECASE)
_STAFF = ("agent", "operator", "advisor", "representative", "bot", "assistant")
_JOINING_WORDS = ("from", "at", "in", "of", "the", "de", "van", "von", "al", "bin", "da", "la")
_GREETING = re.compile(r"\W*(?:(?:hi|hello|hey|good (?:morning|afternoon|evening))\b|[您你]好|大家好)", re.IGNORECASE)
_INTRODUCTION = re.compile(
    r"(?:\b(?:I am|I['’]m|this is|my name is)\s|我是|我叫)((?:(?:the|your|a)\s(?:\w+\s)?)?\w{1,20})", re.IGNORECASE
)
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y)\b|我")
_PERSONAL = re.compile(
    r"\b(?:i|me|my|we|you|your|please|sorry|thanks?|ok|okay|sure|bye|goodbye)\b|[?？我你您请請吗嗎]|谢谢|謝謝|抱歉|好的|稍等",
    re.IGNORECASE,
)
_NOTICE = re.compile(
    r"\b(?:joined|left|transferr\w+|connected|ended)\b|加入|转接|轉接|接入|离开|结束|为您", re.IGNORECASE
)
_SENTENCE = re.compile(r"[.!。！～~]\W?$|，")
_WORD = re.compile(r"[^\W\d_]+(?:[-.'’][^\W\d_]+)*")
_HAN = re.compile(r"[\u4e00-\u9fff]")
_MOST_WORDS = 5
_MOST_HAN = 8


def is_field(name: str, text: str) -> bool:
    """As 'Note', 'Order number' and '客服电话' are. 'Sara Price' is not, nor an 'Agent Price' who speaks to someone."""
    plain = name.casefold()
    if _FIELD_NAME.fullmatch(plain) or (_HAN.search(plain) and _CHINESE_FIELD.search(plain)):
        return not _CHINESE_STAFF.fullmatch(plain)
    words = _WORD.findall(name)
    if not words or not _FIELD.fullmatch(words[-1].casefold()):
        return False
    if words[-1].islower() or _FIELD.fullmatch(words[0].casefold()):
        return True
    return bool(role_of(words[0])) and not is_personal(text)


def may_be_a_side(name: str) -> bool:
    """Whether a field's word is also used for a speaker, as 'Model' and 'Answer' are."""
    return name.casefold().split()[-1] in _ALSO_SIDES


def is_staff(name: str) -> bool:
    """Whether it names a job, alone or with a name: 'Supervisor', 'Agent Tom', 'Support agent' or '客服小王'."""
    if _HAN.search(name):
        return bool(_CHINESE_STAFF.fullmatch(name.casefold()))
    words = _WORD.findall(name)
    jobs = [word for word in words if word.casefold() in _STAFF or has_title(word)]
    others = " ".join(word for word in words if word not in jobs and not is_label(word))
    return bool(jobs) and not _DETERMINER.match(name) and (not others or is_name(others))


def is_name(name: str) -> bool:
    """Whether it is a few words that start with capitals, where the script has them."""
    words = [word for word in _WORD.findall(name) if word not in _JOINING_WORDS]
    return bool(words) and is_short(name) and not any(word[0].islower() for word in words)


def may_be_a_person(name: str) -> bool:
    """Chinese has no capitals, so there a name is known by its first character."""
    return bool(re.fullmatch(_CHINESE_NAME, name)) if _HAN.search(name) else not _DETERMINER.match(name)


def is_short(name: str) -> bool:
    return len(name.split()) <= _MOST_WORDS and len(_HAN.findall(name)) <= _MOST_HAN


def greets(name: str, text: str) -> bool:
    """Whether the text opens with a greeting, or gives the speaker's name or job."""
    first = name.split()[0].casefold()
    said = [match[1].casefold() for match in _INTRODUCTION.finditer(text)]
    introduces = any(each.startswith(first) or has_title(each) for each in said)
    return bool(introduces or _GREETING.match(text) or text.casefold().startswith(f"{first} here"))


def is_personal(text: str) -> bool:
    """Whether it speaks of "I" or "you", or asks something."""
    return bool(_PERSONAL.search(text))


def is_speech(text: str) -> bool:
    """As against a field's value, such as '4 May'."""
    return bool(is_personal(text) or _GREETING.match(text) or _SENTENCE.search(text))


def is_figure(text: str) -> bool:
    """As '4 May' and '30 kW' are."""
    return any(map(str.isdigit, text)) and is_short(text) and not is_speech(text)


def is_notice(text: str) -> bool:
    """Whether it tells of someone who comes or goes."""
    return bool(_NOTICE.search(text)) and not _FIRST_PERSON.search(text)
