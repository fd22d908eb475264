"""What commands write: text for a terminal, progress, errors, and files."""
