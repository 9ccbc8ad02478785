"""Selection of ensemble weights, and creation of ensemble runs."""
