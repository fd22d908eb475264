"""Each kind of file that an import reads, and that an export writes."""
