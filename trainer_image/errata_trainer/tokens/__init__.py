"""Chat templates and tokenizers, as the engine runs them."""
