"""What the company promised, and what the customer is still waiting for."""
