"""Image datasets: reading, preprocessing, caching and augmentation."""
