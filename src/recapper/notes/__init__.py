"""Notes: everything that is derived from the log. kind.py has the interface, and kinds.py lists the kinds."""
