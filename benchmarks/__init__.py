"""Benchmarks of the presets, commands and readers, beside published recipes. See docs/benchmarks.md."""
