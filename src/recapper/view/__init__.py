"""What a model is sent: a pure function of the log, the notes and the settings."""
