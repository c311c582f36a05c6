"""`Memory` and `Conversation`: the only place where the store, the notes, the view and recall are joined."""
