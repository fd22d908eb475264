"""Each command's flags and help. What does the work is imported only once it runs."""
