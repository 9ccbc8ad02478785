import pytest

import kaggle_digits as kd
from tests.support.fake_kernels import FakeKernelServer
from tests.support.training import TINY_SETTINGS


@pytest.fixture
def kernel_server(monkeypatch, tmp_path):
    """The fake kernel service. The current directory is a Digit Recognizer workspace with a build in `kernel/`."""
    with FakeKernelServer() as server:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, server.create_environ(tmp_path)[name])
        monkeypatch.setenv("KAGGLE_DIGITS_TIMEOUT", "0.5")
        (tmp_path / "workspace").mkdir()
        monkeypatch.chdir(tmp_path / "workspace")
        kd.kernel_build("kernel", "fast", settings=TINY_SETTINGS)
        yield server
