"""Tokens, sentences, search terms, and the words that differ between languages."""
