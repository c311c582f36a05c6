"""Tool results that cannot be fetched again."""
