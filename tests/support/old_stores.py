"""Write stores as murphy-mcp 0.1.0 and evidence-mcp 0.1.0 write them."""

import hashlib
import json
import os
import stat
from collections import deque
from pathlib import Path

CHECKPOINT = "20260102-030405-0a1b2c"
DEFAULT_IGNORES = (".git", ".murphy", "node_modules")
_UNREADABLE = {"size": 0, "mtimeMs": 0, "sha256": None, "notHashed": "unreadable"}


def murphy_checkpoint(
    workspace,
    checkpoint_id=CHECKPOINT,
    *,
    label=None,
    ignored=DEFAULT_IGNORES,
    max_files=None,
    max_file_bytes=8 << 20,
):
    """Record `workspace` in its `.murphy` folder. Returns the file."""
    files = dict(_walk(workspace.path, ignored, max_file_bytes))
    snapshot = {
        "root": "/where/it/was/taken",
        "takenAt": "2026-01-02T03:04:05.678Z",
        "files": dict(list(files.items())[:max_files]),
        "git": _git(workspace),
        "truncated": len(files) > (max_files or len(files)),
        "ignored": sorted(ignored),
    }
    if snapshot["truncated"]:
        snapshot["truncatedReason"] = f"maxFiles={max_files}"
    labelled = {} if label is None else {"label": label}
    record = {"id": checkpoint_id, **labelled, "snapshot": snapshot, "formatVersion": 1}
    name = f".murphy/checkpoints/{checkpoint_id}.json"
    workspace.write({name: json.dumps(record, ensure_ascii=False), ".murphy/.gitignore": "*\n"})
    return workspace / name


def _walk(root, ignored, max_file_bytes):
    waiting = deque([root])
    while waiting:
        for path in sorted(waiting.popleft().iterdir()):
            status = path.lstat()
            # Node replaces bytes that are not UTF-8, and then cannot open the name.
            name = os.fsencode(path.relative_to(root).as_posix()).decode("utf-8", "replace")
            is_garbled = "\ufffd" in name
            if stat.S_ISDIR(status.st_mode):
                waiting.extend([] if path.name in ignored or is_garbled else [path])
            elif stat.S_ISLNK(status.st_mode) or is_garbled:
                yield name, _UNREADABLE
            elif stat.S_ISREG(status.st_mode):
                file = {"size": status.st_size, "mtimeMs": status.st_mtime_ns / 1e6}
                if status.st_size > max_file_bytes:
                    yield name, {**file, "sha256": None, "notHashed": "too-large"}
                else:
                    yield name, {**file, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def _git(workspace):
    if not (workspace / ".git").exists():
        return {"available": False}
    return {
        "available": True,
        "head": workspace.git("rev-parse", "HEAD"),
        "branch": workspace.git("rev-parse", "--abbrev-ref", "HEAD"),
        "porcelain": workspace.git("status", "--branch", "--porcelain").splitlines()[1:],
    }


def evidence_artifact(store, content, **changes):
    """Add one artifact to the evidence-mcp store at `store`. Returns its folder."""
    sha256 = hashlib.sha256(content).hexdigest()
    folder = Path(store) / "artifacts" / f"ev_{sha256[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "page.html").write_bytes(content)
    metadata = {
        "evidence_id": folder.name,
        "original_url": "https://site.example/start",
        "final_url": "https://site.example/page",
        "retrieved_at": "2026-01-02T03:04:05+00:00",
        "sha256": sha256,
        "filename": "page.html",
        "original_filename": "page",
        "content_type": "text/html",
        "size_bytes": len(content),
        "note": "",
        "remote_sync": {"status": "pending"},
        **changes,
    }
    text = json.dumps(metadata, indent=2, ensure_ascii=False) + "\n"
    (folder / "metadata.json").write_text(text, encoding="utf-8")
    return folder


def edit_json(path, change):
    record = json.loads(path.read_text(encoding="utf-8"))
    change(record)
    path.write_text(json.dumps(record), encoding="utf-8")


def fingerprint(folder):
    """Everything about a tree that reading it must leave alone."""
    return {
        path: (path.lstat().st_mtime_ns, path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in (folder, *folder.rglob("*"))
    }
