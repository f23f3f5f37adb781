def test_secrets_in_the_command_line_never_reach_the_file(bench):
    program = "--db-password=first secret"
    bench.start_command([program, "launch name=k"], "injection", executable=bench.app).finish()
    stored = (bench.folder / "trace.db").read_bytes()
    assert b"--db-password=*** launch name=k" in stored
    assert b"first secret" not in stored
