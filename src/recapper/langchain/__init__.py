"""Middleware and a callback handler for LangChain's `create_agent`, and for deepagents."""

from importlib.util import find_spec

if not find_spec("langchain"):
    raise ModuleNotFoundError("recapper.langchain needs an extra: pip install 'recapper[langchain]'", name="langchain")

from recapper.langchain.middleware import SummarizationMiddleware
from recapper.langchain.recorder import EventStreamRecorder

__all__ = ["EventStreamRecorder", "SummarizationMiddleware"]
