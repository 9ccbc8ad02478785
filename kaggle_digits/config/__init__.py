"""Recipes, their layers and presets, and model summaries."""
