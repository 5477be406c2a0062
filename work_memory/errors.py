"""Errors that a user can act on. Interfaces show their message and no traceback."""


class WorkMemoryError(Exception):
    """The base of every expected failure. The message names the cause and the remedy."""


class InputError(WorkMemoryError):
    """An argument, setting or file that cannot be used as given."""


class NotFoundError(WorkMemoryError):
    """An id or name that matches nothing."""


class StoreError(WorkMemoryError):
    """The store cannot be read or written."""


class ExcludedError(WorkMemoryError):
    """A write that the user's settings keep out of the store."""
