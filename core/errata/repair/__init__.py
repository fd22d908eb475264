"""What a repair is, and when two are the same."""
