"""The part of the index that keeps summaries of the reviewed sessions. `cache` fills it."""

from opencode_introspect.index.features import FeatureIndex

# Removing any session deletes all summaries, because a parent's summary quotes its subagents.
INDEX = FeatureIndex(
    schema="""
        CREATE TABLE reviews (
            session INTEGER, kind TEXT, key TEXT NOT NULL, data BLOB NOT NULL,
            PRIMARY KEY (session, kind));
        CREATE TRIGGER delete_reviews AFTER DELETE ON sessions BEGIN DELETE FROM reviews; END;
    """
)
