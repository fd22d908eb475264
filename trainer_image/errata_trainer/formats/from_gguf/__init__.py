"""A GGUF source as a checkpoint: its parts, configuration, weights and tokenizer."""
