import json

import pytest

from recapper import mask_personal_data


@pytest.mark.parametrize(
    ("written", "value", "kind"),
    [
        ("手机{}，谢谢", "13800138000", "phone"),
        ("打{}找我", "+86 138-0013-8000", "phone"),
        ("{}", "１３８００１３８０００", "phone"),
        ("打 {} 吧", "010-12345678", "phone"),
        ("电话是{}", "62345678", "phone"),
        ("It is {}.", "(415) 555-0134", "phone"),
        ("It is {}.", "415-555-0134", "phone"),
        ("Try {}, or not", "+44 20 7946 0958", "phone"),
        ("Call me back on {}", "4155550134", "phone"),
        ('"phone_number": "{}"', "415 555 0134", "phone"),
        ("我是{}。", "11010519491231002X", "id"),
        ("护照号{}", "E12345678", "id"),
        ("It is {}", "078-05-1120", "id"),
        ("My passport number is {}.", "533380006", "id"),
        ("Write to {}.", "ann.lee+shop@mail.example.co.uk", "email"),
        ("邮箱{}谢谢", "13800138000@example.com", "email"),
        ("Use {} 12/27", "4111 1111 1111 1111", "card"),
        ("Use {}", "378282246310005", "card"),
        ("退到{}", "6222 0212 3456 7890 123", "card"),
        ("卡号：{}", "6222021234567890123", "card"),
    ],
)
def test_personal_data_is_masked_and_the_rest_kept(written, value, kind):
    text, masked = written.format(value), written.format(f"[{kind}]")
    assert mask_personal_data(text) == masked
    assert mask_personal_data(masked) == masked
    assert json.loads(mask_personal_data(json.dumps(f"Hello\n{text}"))) == f"Hello\n{masked}"


@pytest.mark.parametrize(
    "text",
    [
        "订单号13800138000，快递单号 SF1380013800012，手机的订单 20240508123456",
        "Order 4111111111111111, order #415-555-0134 and 112-1234567-1234567",
        "It is 9400 1111 4222 3333 4444 5555",
        "It is 4111111111111112",
        "Call me on 2024-05-08 at 14:30 about the $1,200.50",
        "手机花了 5999 元",
        "time=1715173200 ms=1715173200123 pi=3.13800138000 host=192.168.100.200",
        "git clone git@example.com:team/app.git && npm i jest@29.7.0 logo@2x.png",
        "@app.route('/') y = a@b postgres://app:pw@db.example.com/main",
        "550e8400-e29b-41d4-a716-446655440000 gift_card_7815826",
    ],
)
def test_order_numbers_and_code_are_left_alone(text):
    assert mask_personal_data(text) == text


@pytest.mark.parametrize("piece", ["1", "a.", "a@", "phone ", "+1 "])
def test_a_long_run_of_near_misses_is_read_once(piece):
    text = piece * 20_000
    assert mask_personal_data(f"{text}\nann@example.com") == f"{text}\n[email]"
