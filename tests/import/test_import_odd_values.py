"""Extreme values and wrong types, which a fuzzer is slow to reach, still give a sound trace."""

import random

import pytest
from support.file_commands import analyze, stock_rows, write_json
from support.foreign_traces import nsys_tables, torch_trace, with_odd_values, write_nsys


@pytest.mark.parametrize(("make", "write"), [(nsys_tables, write_nsys), (torch_trace, write_json)])
def test_odd_values_give_a_sound_trace(tmp_path, make, write):
    for seed in range(40):
        source = write(tmp_path / str(seed), with_odd_values(make(), random.Random(seed)))
        trace = tmp_path / f"{seed}.db"
        analyze(source, "export", "-o", trace)
        assert stock_rows(trace, "PRAGMA foreign_key_check") == [], seed
        assert (
            stock_rows(trace, "SELECT * FROM kernels WHERE duration_ns < 0 OR typeof(end_ns) = 'real'") == []
        ), seed
