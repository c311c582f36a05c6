"""Summaries, and the checks on what a model writes."""
