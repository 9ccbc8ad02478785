"""Keras models built from recipes."""
