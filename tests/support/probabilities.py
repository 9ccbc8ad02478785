"""Synthetic class probabilities."""

import numpy as np
from scipy.special import softmax


def sample_probabilities(rng, true_labels, margin, class_count=10):
    """Return the softmax of standard normal logits, in which each image's true class is raised by `margin`."""
    logits = rng.normal(size=(len(true_labels), class_count)) + margin * np.eye(class_count)[true_labels]
    return softmax(logits, axis=1).astype(np.float32)
