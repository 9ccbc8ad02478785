"""Hyperparameter search with Optuna. Each trial creates a recipe, and trains it with the same loop as `train`."""
