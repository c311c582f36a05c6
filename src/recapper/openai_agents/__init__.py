"""A session and an input filter for the OpenAI Agents SDK."""

from importlib.util import find_spec

if not find_spec("agents"):
    raise ModuleNotFoundError(
        "recapper.openai_agents needs an extra: pip install 'recapper[openai-agents]'", name="agents"
    )

from recapper.openai_agents.filtering import InputFilter
from recapper.openai_agents.session import Session

__all__ = ["InputFilter", "Session"]
