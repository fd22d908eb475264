"""The request and reply types of chat, and a codec for each protocol that clients speak."""
