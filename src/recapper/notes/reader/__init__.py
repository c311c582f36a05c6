"""The one call in which a model writes every kind of note, and the follow-up that checks it."""
