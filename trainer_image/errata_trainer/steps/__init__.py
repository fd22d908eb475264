"""One module for each step that `__main__` can run."""
