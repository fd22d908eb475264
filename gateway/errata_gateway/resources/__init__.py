"""What the gateway knows of the resources: its cache, the routes and the engines.

Start with `cache.py`. In a cluster, `cluster.py` keeps it current. `route_table.py` works out which
repairs each model serves, and `engines.py` sends a request to a replica.
"""
