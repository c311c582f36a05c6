"""The customer's mood, and urgent signals."""
