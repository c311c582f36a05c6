"""Quotations: what stands for the messages that no model has read."""
