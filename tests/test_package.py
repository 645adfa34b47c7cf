import re
import subprocess
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    out = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", out]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(out.glob("*.whl"))) as archive:
        yield archive


def test_the_wheel_holds_every_file_of_the_package_and_nothing_else(wheel):
    source = [p for p in (ROOT / "src/moltwin").rglob("*") if "__pycache__" not in p.parts]
    expected = {p.relative_to(ROOT / "src").as_posix() for p in source if p.is_file()}
    assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected


def test_the_core_install_needs_neither_torch_nor_dask(wheel):
    name = next(name for name in wheel.namelist() if name.endswith("METADATA"))
    needs = message_from_bytes(wheel.read(name)).get_all("Requires-Dist")
    core = {re.match(r"[\w-]+", need)[0] for need in needs if "extra ==" not in need}
    assert "numba" in core
    assert not core & {"torch", "transformers", "dask", "distributed"}
