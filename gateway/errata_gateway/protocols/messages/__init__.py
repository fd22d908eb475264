"""Anthropic's Messages API, at `/v1/messages`.

Start with `MessagesRequest.for_chat` in `requests.py`, which translates a request. `codec.py`
encodes the reply, and the handlers are in `api/translated.py`.
"""
