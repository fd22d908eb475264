"""All that Errata knows about the inference engines.

To add an engine, write a subclass of `interface.Engine` in a module of its own, list it in
`drivers.py`, and give it a name and a row in `traits.py`.
"""
