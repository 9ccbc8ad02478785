"""Files, archives and image decoding."""
