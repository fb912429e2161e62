"""Every error that the package raises on purpose. Each message names a cause and a next step."""


class OcinError(Exception):
    """The base of all errors below."""


class InvalidInputError(OcinError, ValueError):
    """An argument is not valid, such as a bad date, pattern or path."""


class NotFoundError(OcinError, LookupError):
    """No session, or no place in a session, has that name."""


class AmbiguousError(OcinError, LookupError):
    """A name fits more than one session."""


class NoDataError(OcinError):
    """There is no history in the places where ocin looked."""


class SourceError(OcinError):
    """A store or export file cannot be read."""


class StorageError(OcinError):
    """The archive or the index cannot be used."""


class WriteError(OcinError):
    """An app's store, or a backup, cannot be written now."""
