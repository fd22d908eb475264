"""`errata bench`: how fast and how well one model is repaired, on a server of its own."""
