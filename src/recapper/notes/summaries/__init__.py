"""Summaries: the present state and the dated log of a conversation, and the summary of any text."""
