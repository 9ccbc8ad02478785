"""The public API: one function for each command, which returns what --json prints."""
