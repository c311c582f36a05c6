"""Calls to language and embedding models. The libraries behind them are imported on first use."""

from recapper.models.embedder import Embedder
from recapper.models.failures import is_overflow
from recapper.models.model import Model
from recapper.models.parsing import parse_json
from recapper.models.usage import Meter, prompt_tokens

__all__ = ["Embedder", "Meter", "Model", "is_overflow", "parse_json", "prompt_tokens"]
