from pathlib import Path

import pytest
from support.file_commands import own_trace_bytes, write_json
from support.foreign_traces import nsys_tables, torch_trace, write_nsys


@pytest.fixture
def nsys(tmp_path: Path) -> Path:
    return write_nsys(tmp_path / "report.sqlite", nsys_tables())


@pytest.fixture
def torch(tmp_path: Path) -> Path:
    return write_json(tmp_path / "trace.json", torch_trace())


@pytest.fixture(scope="session")
def template(tmp_path_factory: pytest.TempPathFactory) -> bytes:
    return own_trace_bytes(tmp_path_factory.mktemp("template"))
