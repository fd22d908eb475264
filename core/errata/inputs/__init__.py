"""Reading the files that people write: their encoding, their YAML, and the resources in them."""
