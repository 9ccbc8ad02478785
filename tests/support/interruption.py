"""Interrupt a training at a known point."""

from kaggle_digits.progress import Silent


class InterruptingProgress(Silent):
    """Raises KeyboardInterrupt once more than `max_fraction` of a training is complete."""

    def __init__(self, max_fraction):
        super().__init__()
        self.max_fraction = max_fraction

    def advance(self, fraction, text):
        if fraction > self.max_fraction:
            raise KeyboardInterrupt
