"""The checks on what a model writes, before any of it is used."""
