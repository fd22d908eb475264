"""The way of one chat request, from its question to its recorded reply."""
