"""`errata dataset` and `errata tune`: reviewers' decisions as files, and as a new base."""
