"""A local competition that needs no account."""
