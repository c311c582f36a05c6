"""The files that tool calls read and changed."""
