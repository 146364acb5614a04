"""Install the real clients, and run the live tests with nothing but loopback to connect to.

python -m tests.live FOLDER [--record] [PYTEST ARGUMENTS]
"""

import os
import subprocess
import sys
from pathlib import Path

from tests.live.clients import CLIENTS

if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
    sys.exit(__doc__)
folder, arguments = Path(sys.argv[1]).absolute(), sys.argv[2:]
folder.mkdir(parents=True, exist_ok=True)
packages = [client.package for client in CLIENTS.values()]
subprocess.run(["npm", "install", "--prefix", folder, "--no-audit", *packages], check=True)

os.environ["LIVE_CLIENTS"] = str(folder / "node_modules/.bin")
if "--record" in arguments:
    arguments.remove("--record")
    os.environ["LIVE_RECORD"] = "1"
isolate = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
pytest = [sys.executable, "-m", "pytest", Path(__file__).with_name("play.py"), *arguments]
sys.exit(subprocess.call([*isolate, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *pytest]))
