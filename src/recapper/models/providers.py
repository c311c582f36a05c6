"""From "provider:name" to an SDK client that holds the right address and key."""

import os
import re
import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from recapper.errors import ModelSetupError, SettingsError


@dataclass(frozen=True, slots=True)
class Provider:
    id: str
    url: str
    hosts: str = ""  # a regular expression for the hosts that may be sent the key from the environment
    key_variable: str | None = None
    url_variable: str | None = None
    no_thinking: Mapping[str, Any] = field(default_factory=dict)
    embedding_batch: int = 64


_DASHSCOPE = Provider(
    "dashscope",
    "https://dashscope.aliyuncs.com/compatible-mode/v1",
    r"((.+\.)?dashscope(-\w+)?|.+\.maas)\.aliyuncs\.com",  # other hosts in that domain belong to Alibaba's customers
    "DASHSCOPE_API_KEY",
    no_thinking={"enable_thinking": False},
    embedding_batch=10,
)
PROVIDERS = {
    "openai": Provider("openai", "https://api.openai.com/v1", r".+\.openai\.com", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "anthropic": Provider(
        "anthropic", "https://api.anthropic.com", r".+\.anthropic\.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    ),
    "deepseek": Provider(
        "deepseek",
        "https://api.deepseek.com",
        r".+\.deepseek\.com",
        "DEEPSEEK_API_KEY",
        no_thinking={"thinking": {"type": "disabled"}},
    ),
    "qwen": _DASHSCOPE,
    "dashscope": _DASHSCOPE,
    "ollama": Provider("ollama", "http://127.0.0.1:11434/v1", url_variable="OLLAMA_HOST"),
}


def provider_at(url: str) -> Provider | None:
    host = urlsplit(url).hostname
    return next((provider for provider in PROVIDERS.values() if host and re.fullmatch(provider.hosts, host)), None)


class Endpoint:
    """The client is a blocking one, made on first use: it belongs to no event loop, and threads can share it."""

    def __init__(self, source: str, base_url: str | None, api_key: str | None) -> None:
        prefix, _, name = source.partition(":")
        provider = PROVIDERS.get(prefix.strip().lower())
        if provider is None or not name.strip():
            raise SettingsError(
                f'Name the model as "provider:name", not {source!r}. The providers are {", ".join(PROVIDERS)}. '
                'For another OpenAI-compatible server, use "openai:name" with base_url.'
            )
        self.provider = provider
        self.model = name.strip()
        try:
            self.url = _checked(base_url or _usual_url(provider))
        except ValueError:
            setting = "base_url" if base_url else provider.url_variable
            raise SettingsError(f"{setting} must be an address such as http://localhost:8000/v1.") from None
        self._key = api_key
        self._key_variable = provider.key_variable if not base_url or provider_at(base_url) is provider else None
        self._lock = threading.Lock()
        self._client: Any = None

    def client(self) -> Any:
        with self._lock:
            if self._client is None:
                self._client = self._connect(self._find_key())
                weakref.finalize(self, self._client.close)
            return self._client

    def _find_key(self) -> str:
        key = (self._key or os.environ.get(self._key_variable or "", "")).strip()
        if not key and self._key_variable:
            raise ModelSetupError(f"There is no key for {self.provider.id}. Set {self._key_variable}, or pass api_key.")
        if not (key.isascii() and key.isprintable()):
            raise ModelSetupError(f"The key for {self.provider.id} holds a character that no key has. Copy it again.")
        return key or "none"  # given no key, the SDKs would send the one in the environment

    def _connect(self, key: str) -> Any:
        if self.provider.id == "anthropic":
            import anthropic

            foreign = [] if self._key_variable else _header_names("ANTHROPIC_CUSTOM_HEADERS")
            headers: dict[str, Any] = dict.fromkeys(foreign, anthropic.omit) | {"X-Api-Key": key}
            return anthropic.Anthropic(api_key=key, base_url=self.url, default_headers=headers)

        import openai

        # The SDK adds these from the environment, wherever it is pointed.
        ambient = ["OpenAI-Organization", "OpenAI-Project", *_header_names("OPENAI_CUSTOM_HEADERS")]
        foreign = [] if self._key_variable == "OPENAI_API_KEY" else ambient
        headers = dict.fromkeys(foreign, openai.omit) | {"Authorization": f"Bearer {key}"}
        return openai.OpenAI(api_key=key, base_url=self.url, default_headers=headers)


def _usual_url(provider: Provider) -> str:
    url = os.environ.get(provider.url_variable or "", "").strip().rstrip("/")
    if not url or provider.id != "ollama":
        return url or provider.url
    if "://" not in url:
        url = f"http://{url}" if urlsplit(f"//{url}").port else f"http://{url}:11434"
    return url.removesuffix("/v1") + "/v1"


def _checked(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError
    return url


def _header_names(variable: str) -> list[str]:
    return [line.partition(":")[0].strip() for line in os.environ.get(variable, "").splitlines() if ":" in line]


def refuse_unused(source: str, **options: object) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise SettingsError(f"{' and '.join(given)} would have no effect on {source}. Configure it directly.")
