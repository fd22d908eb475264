"""The English that the router knows."""
