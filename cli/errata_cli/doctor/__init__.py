"""`errata doctor`: the faults that users meet, each with its fix."""
