"""Reading a note, which is a message from a person and may say anything at all."""
