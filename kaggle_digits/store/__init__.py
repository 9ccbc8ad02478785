"""The workspace, its runs, and the schema of every stored format."""
