"""The part of the index that keeps a summary of each reviewed session. `overview` fills it."""

from opencode_introspect.index.features import FeatureIndex

# Removing any session deletes all summaries, because a parent's summary quotes its subagents.
INDEX = FeatureIndex(
    schema="""
        CREATE TABLE reviews (session INTEGER PRIMARY KEY, key TEXT NOT NULL, data BLOB NOT NULL);
        CREATE TRIGGER delete_reviews AFTER DELETE ON sessions BEGIN DELETE FROM reviews; END;
    """
)
