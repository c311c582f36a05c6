"""A capability for Pydantic AI's agents."""

from importlib.util import find_spec

if not find_spec("pydantic_ai"):
    raise ModuleNotFoundError(
        "recapper.pydantic_ai needs an extra: pip install 'recapper[pydantic-ai]'", name="pydantic_ai"
    )

from recapper.pydantic_ai.capability import Recapper

__all__ = ["Recapper"]
