"""List the sessions without reading their messages, when a full update would take long."""
