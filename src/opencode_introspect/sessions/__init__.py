"""List sessions and read them."""
