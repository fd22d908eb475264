"""Safetensors and GGUF: which models are supported, and converting either form to the other."""
