import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kaggle_digits.data.dataset import ImageDataset


@given(st.lists(st.tuples(st.integers(0, 255), st.integers(0, 2)), min_size=1, max_size=200), st.randoms())
def test_buckets_are_balanced_and_independent_of_order_and_duplicates(examples, random):
    gray_levels, labels = np.array(examples).T
    pixels = gray_levels.astype(np.uint8).reshape(-1, 1, 1, 1)
    dataset = ImageDataset(pixels, np.arange(len(examples)), ("a", "b", "c"), labels)
    assignments = set(zip(gray_levels, dataset.buckets, strict=True))
    assert len(assignments) == len(set(gray_levels))
    assert np.ptp(np.bincount([bucket for _, bucket in assignments], minlength=20)) <= 1
    indices = np.array(random.sample(range(len(examples)), len(examples)) + [0] * 5)
    assert np.array_equal(dataset.select(indices).buckets, dataset.buckets[indices])


def test_buckets_are_stratified_and_depend_only_on_the_image(digits):
    for label in range(10):
        assert np.bincount(digits.buckets[digits.labels == label]).tolist() == [5] * 20
    indices = np.random.default_rng(0).permutation(np.r_[0:1000, 0:300])
    assert np.array_equal(digits.select(indices).buckets, digits.buckets[indices])
