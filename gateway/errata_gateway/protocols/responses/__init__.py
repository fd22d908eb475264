"""OpenAI's Responses API, at `/v1/responses`.

Start with `ResponsesRequest.for_chat` in `requests.py`, which translates a request. `codec.py`
encodes the reply, `ids.py` ties its ids to the history, and the handlers are in
`api/translated.py`.
"""
