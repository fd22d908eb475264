"""Ollama's own API, under `/api`.

Start with `Chat.openai` in `requests.py`, which translates a request. `codec.py` encodes the reply,
`cards.py` describes models, and the handlers are in `api/ollama.py`.
"""
