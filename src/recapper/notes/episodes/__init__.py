"""Episodes: stretches of work, and how each ended."""
