"""Tool calls that failed, with why, how often, and whether they later passed."""
