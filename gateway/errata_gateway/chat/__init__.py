"""The way of one chat request, from its question to its recorded reply.

Start with `ChatService.serve` in `service.py`. It asks `current_route.py` which repair applies, and
`reply.py` asks an engine. `checked_reply.py` checks an adapter's reply against the approved answer.
For a model whose answers can be held for review, `holds.py` waits for the reviewer and
`delivery.py` builds what the client then gets.
"""
