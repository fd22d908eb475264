"""Erasure: the search for a person's conversations, its preview, and their deletion.

Start with `Eraser.erase` in `eraser.py`. Its SQL is in `queries.py` and `search.py`.
"""
