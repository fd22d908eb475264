"""Ollama's own API, as a translation to and from the OpenAI path."""
