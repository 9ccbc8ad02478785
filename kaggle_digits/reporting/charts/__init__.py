"""The charts of the report. Each is small enough to read at the width of a phone."""
