"""Where `errata serve` is found by default, and the command's name as a kubectl plugin."""

from pathlib import Path

LOCAL_URL = "http://127.0.0.1:8080"
LOCAL_STATE = Path(".errata")
PLUGIN = "kubectl errata"
