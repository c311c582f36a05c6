import json
from pathlib import Path

import pytest

from support.scoring import shop_chat


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, with chat.json and details.txt in it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    Path("chat.json").write_text(json.dumps(shop_chat()))
    Path("details.txt").write_text("ORD-7731 | What is the order number?\nBiscuit\n")
    return tmp_path
