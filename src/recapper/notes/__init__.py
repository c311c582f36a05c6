"""What is derived from the log. Each kind has a quoting writer, and most have a model writer too."""
