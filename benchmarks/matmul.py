"""Print the GFLOP/s of a large matrix multiplication, on all cores or on the GPU.

python -m benchmarks.matmul PRECISION
"""

import json
import sys

from kaggle_digits.backend.devices import Device, find_first_gpu
from kaggle_digits.training.costs import measure_matmul_flops

MATRIX_SIZE = 4096


def main() -> None:
    device_kind = "gpu" if find_first_gpu() else "cpu"
    device = Device(device_kind, name="", xla=False, precision=sys.argv[1])
    print(json.dumps(measure_matmul_flops(device, MATRIX_SIZE) / 1e9))


if __name__ == "__main__":
    main()
