"""The inference engines: how each one is started, loads weights and is asked.

To add an engine, write a subclass of `interface.Engine` in a module of its own, list it in
`drivers.py`, and give it a name and a row in `traits.py`. Code outside this folder reads the
traits. It names an engine only to give that one something extra, as local mode does when it
compiles llama.cpp or joins a running LM Studio, so a new engine needs no change there.
"""
