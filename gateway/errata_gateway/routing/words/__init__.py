"""Reading text as words, and matching the words of two questions."""
