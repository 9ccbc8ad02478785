import pytest


@pytest.mark.parametrize(
    ("command", "option"),
    [
        (("train", "--data", "a", "--data=b"), "--data"),
        (("submit", "x", "-m", "a", "--message", "b"), "--message"),
        (("practice", "create", "--seed", "1", "--seed", "1"), "--seed"),
        (("--workspace", "a", "--workspace", "b", "runs"), "--workspace"),
        (("--workspace", "a", "kernel", "status", "--workspace", "b"), "--workspace"),
    ],
)
def test_a_repeated_option_with_one_value_is_a_usage_error(cli_runner, command, option):
    result = cli_runner(*command, "--json")
    assert result.exit_code == 2
    assert option in result.json["error"]
    assert "more than once" in result.json["error"]


def test_flags_and_settings_may_be_repeated(cli_runner):
    result = cli_runner("kernel", "build", "--out", "k", "--set", "epochs=1", "--set", "seed=2", "--json", "--json")
    assert result.exit_code == 0
