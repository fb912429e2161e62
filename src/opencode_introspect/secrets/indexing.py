"""The part of the index that keeps the secrets of each pack. The first masked answer fills it."""

from opencode_introspect.index.features import FeatureIndex

INDEX = FeatureIndex(
    pack_tables={
        # Each scanned pack, and the version of the rules used for the scan.
        "secret_scans": "rules INTEGER NOT NULL",
        "secrets": "value BLOB NOT NULL, rule TEXT NOT NULL, is_word INTEGER NOT NULL",
        # A session's hits for `search --secrets`. As a row of the head, any change deletes it.
        "secret_hits": "key TEXT NOT NULL, data BLOB NOT NULL",
    }
)
