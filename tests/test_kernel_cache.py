"""Kernels run in a read-only install. Files block the folders, as root can write anywhere."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
from moltwin.kernels.jit import kernel

@kernel
def double(x):
    return 2 * x

print(double(21))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is set as on Linux")
@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_install_caches_in_the_users_folder_or_for_the_run(tmp_path, has_home):
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "__pycache__").touch()
    (home.mkdir if has_home else home.touch)()
    scratch.mkdir()
    places = {"XDG_CACHE_HOME": str(home / "cache"), "TMPDIR": str(scratch), "NUMBA_CACHE_DIR": ""}
    call = [sys.executable, tmp_path / "script.py"]
    assert subprocess.check_output(call, env=os.environ | places, text=True) == "42\n"
    assert any(tmp_path.rglob("script.double*.nbi")) == has_home
    assert not any(scratch.iterdir())
