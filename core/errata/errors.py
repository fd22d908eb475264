"""The root of the exceptions that Errata defines."""


class ErrataError(Exception):
    """A failure that Errata foresees. Any other exception comes from a library, or is a bug."""
