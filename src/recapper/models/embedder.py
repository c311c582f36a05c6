"""One way to ask any embedding model for vectors."""

import math
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from recapper.errors import ModelError, ModelSetupError, SettingsError
from recapper.flow import Flow
from recapper.models.backends import function_name, model_id
from recapper.models.calling import call
from recapper.models.guard import Guard
from recapper.models.providers import Endpoint, refuse_unused
from recapper.models.reply import encodable

BATCH = 64


class Embedder:
    """`source` is "provider:name", "fastembed:name", a LangChain `Embeddings`, or a function from texts to vectors."""

    def __init__(
        self,
        source: Any,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 60.0,
        retries: int = 2,
    ) -> None:
        self._batch = BATCH
        self._function: Callable[[list[str]], Any]
        if isinstance(source, str) and not source.startswith("fastembed:"):
            endpoint = Endpoint(source, base_url, api_key)
            if endpoint.provider.id in ("anthropic", "deepseek"):
                raise SettingsError(
                    f"{endpoint.provider.id} offers no embeddings. Use openai, qwen, ollama or fastembed."
                )
            self.name, self._function = source, partial(_from_endpoint, endpoint, timeout)
            self._batch = endpoint.provider.embedding_batch
        else:
            refuse_unused("this embedder", base_url=base_url, api_key=api_key)
            self.name, self._function = _local(source)
        self._guard = Guard(self.name, timeout, retries)
        self._dimensions: int | None = None

    def __repr__(self) -> str:
        return f"Embedder({self.name!r})"

    def embed(self, texts: list[str]) -> Flow[list[list[float]]]:
        """A vector for each text, all of one size and of unit length. A zero vector, which matches nothing, stays."""
        vectors: list[list[float]] = []
        for start in range(0, len(texts), self._batch):
            batch = [encodable(text) or " " for text in texts[start : start + self._batch]]  # OpenAI refuses ""
            vectors += yield from self._guard.run(partial(self._embed_batch, batch))
        return vectors

    def _embed_batch(self, texts: list[str]) -> Flow[list[list[float]]]:
        result = yield from call(partial(self._function, list(texts)), self._guard.timeout)
        try:
            vectors = [[float(number) for number in vector] for vector in result]
        except (TypeError, ValueError):
            raise ModelError(f"{self.name} must return a list of numbers for each text.") from None
        if len(vectors) != len(texts):
            raise ModelError(f"{self.name} returned {len(vectors)} vectors for {len(texts)} texts.")
        dimensions = self._dimensions or len(vectors[0])
        if not dimensions or any(len(vector) != dimensions for vector in vectors):
            raise ModelError(f"{self.name} returned vectors that are empty or differ in size.")
        lengths = [math.hypot(*vector) for vector in vectors]
        if not all(map(math.isfinite, lengths)):
            raise ModelError(f"{self.name} returned a number that is not finite.")
        self._dimensions = dimensions
        return [[number / (length or 1) for number in vector] for vector, length in zip(vectors, lengths, strict=True)]


def _local(source: Any) -> tuple[str, Callable[[list[str]], Any]]:
    if isinstance(source, str):
        return source, _FastEmbed(source.removeprefix("fastembed:"))
    if hasattr(source, "embed_documents"):
        return model_id(source) or type(source).__name__, source.embed_documents
    if callable(source):
        return function_name(source), source
    raise SettingsError(
        f'An embedder is "provider:name", LangChain Embeddings or a function, not {type(source).__name__}.'
    )


def _from_endpoint(endpoint: Endpoint, timeout: float, texts: list[str]) -> list[list[float]]:
    client = endpoint.client().with_options(max_retries=0, timeout=timeout)
    response = client.embeddings.create(model=endpoint.model, input=texts, encoding_format="float")
    return [item.embedding for item in sorted(response.data, key=lambda item: item.index or 0)]


class _FastEmbed:
    """A download that outlasts the timeout goes on in its thread, and a later call finds it done."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._model: Any = None

    def __call__(self, texts: list[str]) -> list[Any]:
        with self._lock:
            self._model = self._model or self._load()
        return list(self._model.embed(texts))

    def _load(self) -> Any:
        try:
            from fastembed import TextEmbedding
        except ImportError as error:
            raise ModelSetupError("fastembed is missing. Run: pip install 'recapper[embeddings]'") from error
        try:
            return TextEmbedding(self._name)
        except ValueError as error:
            raise ModelSetupError(
                f"fastembed cannot load {self._name!r}. Check the name against TextEmbedding.list_supported_models(), "
                "and that the model can be downloaded."
            ) from error
