"""Reading and changing repairs, alike in a cluster and through a gateway."""
