"""A bundle verifies with nothing but a key, and nothing in it can change."""

import hashlib
import json
import zipfile
from pathlib import Path

import pytest

from ledger import Ledger, LedgerError
from ledger.log import heads
from ledger.log.facts import FACTS
from ledger.store.connection import open_store
from tests.support.processes import run
from tests.support.upkeep import QUOTE, blob_path, column, problems, tamper
from tests.upkeep import stranger


def export(ledger, subject="all"):
    return ledger.export_report(subject, "bundle")["path"]


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rezipped(members, *more):
    with zipfile.ZipFile("rezipped.zip", "w") as archive:
        for name, data in (*members.items(), *more):
            archive.writestr(name, data)
    return "rezipped.zip"


def resealed(ledger, members):
    """What the holder of a key can do: seal any members, under the ledger's present head."""
    with open_store(ledger.settings.root) as store:
        members = {
            name: data for name, data in members.items() if name not in ("seal", "SHA256SUMS")
        }
        members["head"] = heads.signed_head(store).encode()
        members["key"] = f"{heads.verifier_key(store)}\n".encode()
        sums = "".join(f"{hashlib.sha256(data).hexdigest()}  {n}\n" for n, data in members.items())
        seal = heads.signed_head(store, f"bundle v1 {hashlib.sha256(sums.encode()).hexdigest()}")
    return rezipped({**members, "SHA256SUMS": sums, "seal": seal})


def audit_of(ledger, kind):
    return column(ledger, f"SELECT audit_id FROM audits WHERE kind = '{kind}'")[0]


def test_a_stranger_verifies_every_kind_of_fact_from_the_documented_format(full):
    path, key = export(full), full.head()["key"]
    assert set(stranger.verify_bundle(path, key)) == set(FACTS) - {"stamp"}
    with pytest.raises(AssertionError):
        stranger.verify_bundle(rezipped(members_of(path) | {"report.html": b"All is well"}), key)


def test_the_command_needs_no_ledger_and_writes_nothing(full, tmp_path):
    path, key = export(full), full.head()["key"]
    before, nowhere = set(tmp_path.rglob("*")), {"EVIDENCE_ROOT": str(tmp_path / "none")}
    assert "unchecked" not in run("verify", path, "--key", key, env=nowhere).stdout
    assert "signer is unchecked" in run("verify", path, env=nowhere).stdout
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("with_key", [True, False])
def test_any_changed_missing_or_added_member_fails(full, with_key):
    members, key = members_of(export(full)), full.head()["key"] if with_key else None

    def named(*arguments):
        return [subject for _, subject in problems(full.verify_bundle(rezipped(*arguments), key))]

    assert named(members) == []
    for name, data in members.items():
        assert named(members | {name: data + b"\n"}) == [name]
        assert named({other: members[other] for other in members if other != name}) == [name]
    for name in ("extra.txt", "../escape", "blobs/", f"blobs/{hashlib.sha256().hexdigest()}"):
        assert named(members, (name, b"")) == [name]
    with pytest.warns(UserWarning, match="Duplicate"):
        assert named(members, ("report.html", members["report.html"])) == ["report.html"]


def test_a_new_seal_does_not_cover_for_altered_evidence(full):
    members, key = members_of(export(full)), full.head()["key"]
    assert full.verify_bundle(resealed(full, members), key)["ok"]
    for name in members.keys() - {"report.html", "head", "key", "seal", "SHA256SUMS"}:
        altered = members | {name: members[name] + b"x"}
        assert not full.verify_bundle(resealed(full, altered), key)["ok"], name
    name = next(name for name in members if name.endswith("entry.json"))
    entry = json.loads(members[name])
    unproved = members | {name: json.dumps(entry | {"proof": entry["proof"][::-1]}).encode()}
    assert problems(full.verify_bundle(resealed(full, unproved), key)) == [("ENTRY_CHANGED", name)]
    artifact = "blobs/" + column(full, "SELECT sha256 FROM artifacts")[0]
    members["blobs/stray"] = members.pop(artifact)
    assert problems(full.verify_bundle(resealed(full, members), key)) == [
        ("MEMBER_MISSING", artifact),
        ("MEMBER_ADDED", "blobs/stray"),
    ]


def test_another_signer_fails_against_the_trusted_key(full, tmp_path):
    other = Ledger(tmp_path / "other").head()["key"]
    assert set(dict(problems(full.verify_bundle(export(full), other)))) == {"SIGNATURE_INVALID"}


def test_a_damaged_zip_never_raises(full):
    path, key = Path(export(full, audit_of(full, "quotes"))), full.head()["key"]
    data, members = path.read_bytes(), members_of(path)
    for at in range(0, len(data), 29):
        path.write_bytes(data[:at])
        assert not full.verify_bundle(path, key)["ok"]
        path.write_bytes(data[:at] + bytes([data[at] ^ 0x41]) + data[at + 1 :])
        # A zip has bytes that mean nothing here, such as its members' dates.
        assert not full.verify_bundle(path, key)["ok"] or members_of(path) == members
    with pytest.raises(LedgerError, match="INVALID_FILE"):
        full.verify_bundle(path.parent)


def test_a_bundle_holds_its_own_evidence_and_nothing_else(full):
    quotes, claims = (
        members_of(export(full, audit_of(full, kind))) for kind in ("quotes", "claims")
    )
    (artifact,) = column(full, "SELECT sha256 FROM artifacts")
    (output,) = column(full, "SELECT output_sha256 FROM runs")
    assert [name for name in quotes if name.startswith("blobs/")] == [f"blobs/{artifact}"]
    assert [name for name in claims if name.startswith("blobs/")] == [f"blobs/{output}"]
    assert not any(b"README.md" in data or b"/missing" in data for data in quotes.values())
    assert not any(QUOTE.encode() in data for data in claims.values())


def test_mcp_gets_no_command_output_of_another_project(full):
    path = export(Ledger(origin="mcp"), audit_of(full, "claims"))
    assert not [name for name in members_of(path) if name.startswith("blobs/")]
    assert full.verify_bundle(path)["ok"]


@pytest.mark.parametrize("part", ["row", "blob", "manifest", "tree"])
def test_nothing_altered_is_ever_signed(full, part):
    if part == "blob":
        blob_path(full, *column(full, "SELECT sha256 FROM artifacts")).write_text("Edited")
    elif part == "row":
        tamper(full, "UPDATE test_results SET outcome = 'failed'")
    elif part == "manifest":
        tamper(full, "DELETE FROM file_versions WHERE path = 'README.md'")
    else:
        tamper(full, "DELETE FROM log_nodes WHERE level = 2")
    with pytest.raises(LedgerError, match="LEDGER_TAMPERED"):
        export(full)
    assert not list(full.settings.root.glob("exports/*"))
