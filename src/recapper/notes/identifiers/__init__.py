"""Identifiers: order numbers, codes and email addresses, each with what it identifies."""
