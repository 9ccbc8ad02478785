def test_report_defaults_to_the_latest_run(cli_runner, trained_workspace):
    result = cli_runner("report", "--no-probes", "--out", "a b/é.html", "--workspace", trained_workspace, "--json").json
    assert (result["runs"], result["robustness"]) == (["weak"], [])
    assert result["report"] == str(cli_runner.directory / "a b/é.html")
