import base64
import gzip
import hashlib
import inspect
import json
import random
import sys
import uuid
import warnings
from importlib.resources import files
from pathlib import Path

import pytest
from tiktoken_ext import openai_public
from tokenizers import Tokenizer, models, pre_tokenizers

from recapper.errors import SettingsError
from recapper.text.tokens import counting_function, estimate

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # it loads its data an old way
    import bpe_openai

    O200K = bpe_openai.get_encoding("o200k_base")

EXAMPLES = Path(__file__).parents[2] / "examples"
RANDOM = random.Random(0)


def drawing(symbols):
    return "\n".join("".join(RANDOM.choices(symbols, k=40)) for _ in range(20))


SAMPLES = {
    "English": "I ordered the blue kettle on Monday, and it still hasn't shipped. Could you check where it is?",
    "Chinese": "我上周买的洗衣机到现在还没有发货，麻烦帮我查一下是什么原因，地址是海淀区知春路。",
    "traditional": "我上週買的洗衣機到現在還沒有出貨，麻煩幫我查一下是什麼原因，謝謝您的協助。",
    "rare characters": "饕餮魑魅魍魉，龘靐齉爩，𠮷𩸽𠀋㐀䶮",
    "pinyin": "wo shang zhou mai de xi yi ji dao xian zai hai mei you fa huo, qing bang wo cha yi xia",
    "Japanese": "先週注文した洗濯機がまだ届いていません。配送状況を確認していただけますか。",
    "Korean": "지난주에 주문한 세탁기가 아직 도착하지 않았습니다. 배송 상태를 확인해 주시겠어요?",
    "Ukrainian": "Пральна машина, яку я замовив минулого тижня, досі не приїхала. Перевірте, будь ласка.",
    "Arabic": "الغسالة التي طلبتها الأسبوع الماضي لم تصل بعد. هل يمكنك التحقق من حالة الشحن؟",
    "Thai": "เครื่องซักผ้าที่สั่งไว้เมื่อสัปดาห์ที่แล้วยังมาไม่ถึง ช่วยตรวจสอบให้หน่อยได้ไหม",
    "Hindi": "पिछले हफ़्ते मँगाई गई वॉशिंग मशीन अभी तक नहीं आई है। क्या आप जाँच कर सकते हैं?",
    "Amharic": "ባለፈው ሳምንት ያዘዝኩት ማሽን እስካሁን አልደረሰም።",
    "German": "Die Waschmaschine ist trotz Auftragsbestätigung nicht angekommen. Bitte prüfen Sie die Sendungsnummer.",
    "code": inspect.getsource(json.decoder),
    "identifiers": "reservation_id Q7ZK2M; flight_number XZ227, XZ139; payment_id gift_card_5501923",
    "traceback": 'File "/srv/app/db/pool.py", line 212, in _acquire\npsycopg.OperationalError: ECONNREFUSED',
    "escaped JSON": json.dumps([{"id": n, "城市": "北京", "tags": [], "ok": True} for n in range(30)]),
    "base64": base64.b64encode(RANDOM.randbytes(3000)).decode(),
    "hex": RANDOM.randbytes(2000).hex(),
    "UUIDs": "\n".join(str(uuid.UUID(int=RANDOM.getrandbits(128))) for _ in range(50)),
    "numbers": " ".join(f"{RANDOM.uniform(-999, 999):.3f}" for _ in range(200)),
    "emoji": "😀🎉👨‍👩‍👧🇨🇳🫠❤️👍🏽" * 20,
    "mixed whitespace": "".join(RANDOM.choices(" \t\r\n", k=2000)),
    **{f"drawing of {symbols}": drawing(symbols) for symbols in ["#.", "-=*#_.^~", ".- ", "─│┌┘ ", "ACGT", "ёщъыэ"]},
    "contractions": "I'M SURE they'll say it's McDonald's, we'd've <|endoftext|> /usr/bin/\r\n  x",
    **{f"run of {unit!r}": unit * 2000 for unit in [" ", "\n", "\t", "\r\n", "\0", "a", "=", "^", "[", "哈", "我 "]},
}


def exact(text):
    return len(O200K.encode(text, disallowed_special=()))


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_estimate_is_a_tenth_above_o200k(kind):
    assert 0 <= 10 * estimate(SAMPLES[kind]) - 11 * exact(SAMPLES[kind]) < 10


@pytest.mark.parametrize("name", ["o200k_base", "gpt-4o"])
def test_o200k_is_exact_and_needs_no_download(name, monkeypatch):
    monkeypatch.delattr("tiktoken.get_encoding")
    text = (EXAMPLES / "coding_run.json").read_text(encoding="utf-8")[:15_000]
    assert counting_function(name)(text) == exact(text)


def test_the_vocabulary_is_the_one_that_tiktoken_would_download():
    packed = files("recapper.text").joinpath("vocabulary/o200k_base.tiktoken.gz").read_bytes()
    assert hashlib.sha256(gzip.decompress(packed)).hexdigest() in inspect.getsource(openai_public.o200k_base)


def test_a_very_long_run_of_one_character_is_counted():
    assert estimate(" " * 1_000_000) > 1000


def test_only_empty_text_is_free():
    assert estimate("") == 0
    assert min(estimate(chr(point)) for point in [*range(0x250), 0xD800, 0x10FFFF]) > 0


def test_the_default_is_the_estimate_and_a_function_is_used_as_it_is():
    assert counting_function(None) is estimate
    assert counting_function(len) is len


@pytest.fixture
def count_words(tmp_path):
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(["<end>"])
    tokenizer.enable_truncation(8)
    tokenizer.enable_padding(length=8)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    return counting_function(str(tmp_path / "tokenizer.json"))


def test_a_tokenizer_file_counts_without_its_padding_or_truncation(count_words):
    assert count_words("two words") == 2
    assert count_words("word " * 10_000) == 10_000


def test_special_tokens_and_lone_surrogates_are_text(count_words):
    assert count_words("<end>") == 3
    assert count_words("cut \ud83d") == 2


@pytest.mark.parametrize(("source", "fix"), [("o201k", "o200k_base"), ("missing.json", "tokenizer.json"), (4, "name")])
def test_a_bad_counter_names_the_fix(source, fix):
    with pytest.raises(SettingsError, match=fix):
        counting_function(source)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(SettingsError, match=r"needs an extra: pip install 'recapper\[tokenizers\]'"):
        counting_function("tokenizer.json")
