"""One module for each step that `__main__` can run.

A base is made ready by `prepare`, and tested as a judge by `exam`. A repair goes through `evidence`
(if its answer must be found), `ground`, `train` and `validate`. A new base is made from reviewers'
decisions by `tune` and checked by `compare`, which both use `fetch_decisions`.
"""
