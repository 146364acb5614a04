"""What a user installs."""

import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder

import ledger
from tests.support.processes import CHECKOUT


def test_the_wheel_works_away_from_the_checkout(tmp_path, folder):
    [wheel] = WheelBuilder(str(CHECKOUT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "installed")
        assert "ledger/py.typed" in archive.namelist()
    program = """
import sys, ledger
assert "installed" in ledger.__file__, ledger.__file__
taken = ledger.Ledger().checkpoint(sys.argv[1])
ledger.Ledger().export_report(taken["checkpointId"], "html", "report.html")
"""
    folder.write({"shipped.txt": ""})
    subprocess.run([sys.executable, "-c", program, folder], cwd=tmp_path / "installed", check=True)
    assert "shipped.txt" in (tmp_path / "installed/report.html").read_text()


def test_every_public_name_loads_and_no_other_does():
    assert all(getattr(ledger, name) for name in ledger.__all__)
    assert not hasattr(ledger, "open_store")
