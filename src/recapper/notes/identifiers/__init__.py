"""Order numbers, codes and addresses."""
