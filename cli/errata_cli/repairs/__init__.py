"""What the commands that show and change repairs do, on a cluster or a gateway alike."""
