"""Facts: values with a key, written by a model or given by the program."""
