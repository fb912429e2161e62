"""Values that are particular to OpenCode's records."""

from opencode_introspect.support.json_values import Json, obj, parsed

#: The times that OpenCode can have written, in Unix milliseconds: from 2001 to 2286.
RECENT_MILLIS = range(10**12, 10**13)
#: A column of an export's session record. It describes a value in the file that cannot be read.
MISREAD = "misread"


def column_object(value: object) -> Json:
    """Return the object in a column that holds JSON text, or {}."""
    if isinstance(value, str):
        return parsed(value.encode(errors="surrogatepass")) or {}
    return obj(value)
