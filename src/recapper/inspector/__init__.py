"""One self-contained HTML page that shows what a model saw of a conversation, and what was noted from it."""

from recapper.inspector.page import page_for, page_for_stored

__all__ = ["page_for", "page_for_stored"]
