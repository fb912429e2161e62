"""Find out why sessions are missing. A `Scene` gathers the facts, and each check reads them."""
