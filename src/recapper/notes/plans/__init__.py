"""An agent's plan or to-do list."""
