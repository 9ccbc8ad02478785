"""One schema for each stored format, with its defaults and migrations. Field names here are keys in users' files."""
