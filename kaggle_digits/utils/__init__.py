"""Atomic files, locks and text formatting."""
