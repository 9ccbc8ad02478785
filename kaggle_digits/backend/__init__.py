"""Keras initialization, devices, and the operations that differ between TensorFlow and JAX."""
