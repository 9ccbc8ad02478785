"""Find copies of an image by its content, within a dataset and in a test set."""
