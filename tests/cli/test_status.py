"""`status`."""

from tests.support.processes import run, run_json


def test_status_shows_the_ledger_and_the_settings_but_not_the_token(ledger, folder):
    ledger.check_claims(folder, ledger.checkpoint(folder.write({"a": "12345"}))["checkpointId"])
    env = {"GITHUB_TOKEN": "s3cret", "GITHUB_OWNER": "me", "EVIDENCE_ALLOW_HOSTS": "[::1]:8, a:1"}
    result = run_json("status", env=env)
    assert (result["root"], result["blobBytes"]) == (str(ledger.settings.root), 5)
    assert result["databaseBytes"] == (ledger.settings.root / "ledger.db").stat().st_size
    counts = {name: count for name, count in result["counts"].items() if count}
    assert counts == {"workspaces": 1, "checkpoints": 2, "audits": 1, "entries": 3}
    assert result["settings"]["EVIDENCE_ALLOW_HOSTS"] == "[::1]:8,a:1"
    text = run("status", env=env).stdout
    assert "needs GITHUB_REPO" in text
    assert "s3cret" not in text + str(result)


def test_status_shows_which_clients_are_wired(home):
    run("install", "claude-code")
    [line] = [line for line in run("status").stdout.splitlines() if "claude-code" in line]
    assert line.endswith("server (user) and hooks (user); never fired")


def test_an_old_store_is_pointed_out(ledger, folder):
    folder.write({".murphy/checkpoints/20260101-000000-abcdef.json": "{}"})
    assert "evidence-ledger import" in run("status", cwd=folder).stdout
    assert "evidence-ledger import" in ledger.checkpoint(folder)["hints"][0]
