"""The log, the notes and the search index, in SQLite or PostgreSQL."""
