"""Making and changing RepairRequests for the API, the console, feedback and imports.

Start with `service.py`, through which every change goes. `feedback.py` and `flag.py` turn a
thumbs-down into a request, and `batches.py` and `forecast.py` import many. `usage.py` counts what
each repair answers, with the help of the `usage_*.py` files.
"""
