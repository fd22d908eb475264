"""What the reconciler needs around the lifecycle."""
