"""The lifecycle: a pure function from what was observed, and the time, to what should be done.

Start with `plan.py`. The lifecycle keeps nothing between calls, so a crash after any action leaves
a state that the next call carries on from.
"""
