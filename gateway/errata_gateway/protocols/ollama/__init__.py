"""The codec of Ollama's own API."""
