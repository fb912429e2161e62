"""The part of the index that keeps the secrets of each pack. The first masked answer fills it."""

from opencode_introspect.index.features import FeatureIndex

INDEX = FeatureIndex(
    pack_tables={
        # Each scanned pack, and the version of the rules used for the scan.
        "secret_scans": "rules INTEGER NOT NULL",
        "secrets": "value BLOB NOT NULL, rule TEXT NOT NULL, is_word INTEGER NOT NULL",
    }
)
