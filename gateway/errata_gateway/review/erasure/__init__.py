"""Erasure: the search for a person's conversations, its preview, and their deletion."""
