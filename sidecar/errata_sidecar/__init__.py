"""The sidecar, which stands in front of every engine and gives them all one small, keyed API.

Start at `server.py`, which has the routes. Then read `keeper.py`, which loads and unloads the
engine's weights to match the store, and has `guard.py` check their files. "Weights" here is either
`BASE` or an adapter's digest.

The other modules make up for what some engines do badly:

- `slots` keeps each conversation on the llama-server slot that has cached its prompt
- `waves` keeps the questions of Errata's own steps from starving clients
- `turns` keeps requests for the base apart from those for adapters
- `prompts` gives a text completion's reply the form of a chat's

What differs between engines is in `errata.engines`.
"""
