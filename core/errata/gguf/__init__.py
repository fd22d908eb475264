"""Reading GGUF files, and fusing an adapter into one."""
