"""Continue a session: in its own app, or as a converted copy in another."""
