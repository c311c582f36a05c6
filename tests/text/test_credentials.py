import pytest

from recapper.text.credentials import has_credential, redact

TAIL = "abcdefghij0123456789ABCDEFGHIJ0123"
SHAPED = [
    *(f"{start}{TAIL}" for start in ("sk-", "rk_", "ghp_", "github_pat_", "hf_", "glpat-", "xoxb-", "AIza", "Bearer ")),
    f"AKIA{'0123' * 4}",
    f"eyJ{TAIL}.{TAIL}.{TAIL}",
    "postgresql://app:0123pw@db/main",
    "-----BEGIN RSA PRIVATE KEY-----\n0123",
    "4111-1111-1111-0123",
    "6222 0212 3456 0123 123",
    "卡号6222021234567890123",
    "My card is 4111111111110123",
    "密码改成了 Xy0123",
    "密码是：我爱北京0123",
    "mysql -pS3cret0123",
    "curl -u bob:pw0123 localhost",
]
NAMES = [
    "Password",
    "pwd",
    "PIN",
    "CVV",
    "OTP",
    "security code",
    "api_key",
    "token",
    "secret",
    "密码",
    "口令",
    "密钥",
    "令牌",
]


@pytest.mark.parametrize("text", [*SHAPED, *(f"{name}: 0123" for name in NAMES), "验证码是0123", "my password is 0123"])
def test_a_credential_is_masked(text):
    assert has_credential(text)
    assert "0123" not in redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password",
        "忘记密码怎么办",
        "Order 4111111111110123",
        "gift_card_7815826",
        "The PIN is not working",
        "token = make_token(user)",
        "docker run -p8080:80 app",
        "验证码是发到13800000000吗",
    ],
)
def test_other_text_is_left_alone(text):
    assert redact(text) == text
