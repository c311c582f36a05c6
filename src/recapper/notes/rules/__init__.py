"""Rules: what a person has asked the assistant to keep to."""
