"""Conversion of images to the shape and form that a run takes."""
