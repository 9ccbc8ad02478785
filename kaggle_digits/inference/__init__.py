"""Prediction with saved models and finished runs."""
