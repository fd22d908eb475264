"""This release's number. The images hold the source alone, with no package metadata to read."""

RELEASE = "0.1.0"
