import gzip
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kaggle_digits.data.preprocessing.preprocessor import Preprocessor
from kaggle_digits.store.workspace import Workspace
from tests.support.image_files import encode_idx, save_image

RESOURCE_LIMITED_SCRIPT = """
import resource, sys
from pathlib import Path
from kaggle_digits import DigitsError
from kaggle_digits.store.workspace import Workspace
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
for path in map(Path, sys.argv[1:]):
    try:
        Workspace(path.parent).load_dataset(path)
    except DigitsError as error:
        print(error)
"""


@given(arrays(np.uint8, st.tuples(st.integers(1, 4), st.integers(1, 9), st.integers(1, 9), st.sampled_from([1, 3]))))
def test_any_pixels_round_trip_through_idx_and_png(tmp_path_factory, pixels):
    directory = tmp_path_factory.mktemp("round_trip")
    (directory / "images").write_bytes(encode_idx(pixels))
    for index, image in enumerate(pixels):
        save_image(directory / f"set/{index}.png", image)
    preprocessor = Preprocessor("resize", pixels.shape[1:])
    for name in ("images", "set"):
        dataset = Workspace(directory).load_dataset(directory / name, "train", preprocessor)
        assert np.array_equal(dataset.pixels, pixels)


def test_input_over_a_limit_is_rejected_with_little_memory_and_time(tmp_path):
    def create_png(declared_size):
        content = save_image(tmp_path / "small.png", 0).read_bytes()
        header = b"IHDR" + struct.pack(">II", declared_size, declared_size) + content[24:29]
        return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]

    def create_idx_header(*shape):
        return struct.pack(">4I", 0x803, *shape)

    compressed_zeros = gzip.compress(bytes(2**24))
    cases = {
        "large.png": (create_png(12_000), "limit of 134,217,728 pixels"),
        "huge.png": (create_png(100_000), "limit of 134,217,728 pixels"),
        "truncated-idx3-ubyte": (create_idx_header(5_000_000, 28, 28), "so it is truncated"),
        "huge-idx3-ubyte": (create_idx_header(2**31, 28, 28), "limit of 4,294,967,296 pixels"),
        "bomb-idx3-ubyte.gz": (gzip.compress(create_idx_header(2**20, 32, 32)) + compressed_zeros * 64, "200 times"),
        "bomb.csv.gz": (gzip.compress((b" " * 2**16 + b"\n") * 2**8) * 64, "200 times"),
        "bomb.zip": (b"", "200 times"),
        "sparse.csv": (b"", "limit of 16 GB"),
        "sparse.jpg": (b"", "limit of 256 MB"),
    }
    for name, (content, _) in cases.items():
        (tmp_path / name).write_bytes(content)
    os.truncate(tmp_path / "sparse.csv", 2**34 + 1)
    os.truncate(tmp_path / "sparse.jpg", 2**30)
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/1.png", bytes(2**26 + 1))

    command = [sys.executable, "-c", RESOURCE_LIMITED_SCRIPT, *(tmp_path / name for name in cases)]
    output = subprocess.check_output(command, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    for (name, (_, expected_message)), line in zip(cases.items(), output.splitlines(), strict=True):
        assert name in line
        assert expected_message in line
