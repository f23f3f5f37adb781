"""The build refuses an include that points up."""

import subprocess

import pytest
from support.analyzer import ROOT


@pytest.mark.parametrize(("folder", "included", "allowed"), [("high", "low", True), ("low", "high", False)])
def test_a_layer_uses_only_those_below_it(tmp_path, folder, included, allowed):
    (tmp_path / folder / "part").mkdir(parents=True)
    (tmp_path / folder / "part" / "file.h").write_text(f'#include "analyze/{included}/other.h"\n')
    command = ["cmake", f"-DROOT={tmp_path}", "-DLAYERS=low,high", "-P", ROOT / "cmake" / "CheckLayers.cmake"]
    assert (subprocess.run(command, capture_output=True, check=False).returncode == 0) == allowed
