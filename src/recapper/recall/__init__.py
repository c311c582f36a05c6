"""Finding originals and notes again: for the program, for the model's tools, and for each context."""
