"""Finding the passages of documents and web pages that may answer a question."""
