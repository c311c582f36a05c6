"""What a support ticket is about, and how it ended."""
