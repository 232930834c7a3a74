import shutil
import subprocess
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NOT_SHIPPED = {"bench", "tests"}


def source_files():
    """Every file that belongs in the package: top-level modules, and all that lies in its folders."""
    folders = [path.parent for path in ROOT.glob("*/__init__.py") if path.parent.name not in NOT_SHIPPED]
    files = [*ROOT.glob("*.py"), ROOT / "py.typed", *(path for top in folders for path in top.rglob("*"))]
    paths = [path.relative_to(ROOT) for path in files if path.is_file()]
    return [path for path in paths if not any(part.startswith((".", "__pycache__")) for part in path.parts)]


def test_pyproject_lists_every_package_in_the_tree():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(["longdive", *path.parent.parts]) for path in source_files() if path.suffix == ".py"}
    assert sorted(listed) == sorted(found)


@pytest.mark.slow
def test_the_wheel_holds_the_source_under_one_name_and_nothing_else(tmp_path):
    # A copy, since setuptools packs whatever earlier builds left in `build`.
    leftovers = shutil.ignore_patterns(".*", "build", "dist", "outputs", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, tmp_path / "tree", ignore=leftovers)
    # This builds the source archive, and the wheel from that, so a file missing from either shows.
    subprocess.run(["uv", "build", "-q", "--out-dir", tmp_path], cwd=tmp_path / "tree", check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert names == {f"longdive/{path.as_posix()}" for path in source_files()}
