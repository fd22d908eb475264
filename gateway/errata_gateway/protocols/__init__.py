"""The request and reply types of chat, and a codec for each protocol that clients speak.

Start with `codec.py`, the interface, and `openai.py`, its shortest implementation. Every protocol
is decoded to the `ChatRequest` of `request.py`. Every reply is made of the events of `events.py`,
which `engine.py` reads from an engine. Routing, review and the history see only those two.

To add a protocol:

1. Make a folder like `messages/`. In its `requests.py`, declare the request as a `fields.Fields`
   model, with a method that returns the OpenAI chat body that it means.
2. In its `codec.py`, write a `Codec`, which keeps the `ChatRequest` read from that body and encodes
   the events. `blocks.Blocks` helps if reasoning, text and calls are framed apart.
3. Add a handler like `create_message` in `api/translated.py`, which returns a `ChatResponse`.
   A new module of handlers must be listed in `app.py`. A path outside `/v1` and `/api` must also be
   added to `web/cors.py` and the chart's `gateway-routes.yaml`, and a new header for the key to
   `api/guards.py`.
4. If its errors have a shape of their own, add that to `error_shape` and `document` in
   `web/description.py`, and to `_send_error` in `app.py`.
5. Test it with its maker's client, in tests/gateway/protocols.
"""
