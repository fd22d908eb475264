"""The clients through which commands reach an installation, one for each kind of place.

`Cluster` works through kubectl, `Gateway` over HTTP, and `LocalState` on local mode's state
directory. `choice` picks one from the command's flags. `target` and `storage` hold the two
protocols that the commands program against.
"""
