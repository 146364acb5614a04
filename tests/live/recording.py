"""Record each hook event with the files that the hook could see, and play a recording back.

Run as a script, this stands between a client and the real hook command.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

RECORDED = Path(__file__).with_name("recorded")
SCRATCH = "/SCRATCH"

_VARIABLES = re.compile(r"(CLAUDE|COPILOT|GEMINI|QWEN)_PROJECT_DIR|COPILOT_CLI")
_OUTPUTS = ("**/*.output", "**/*.status", "**/tool-results/*", "**/*tool-output*", "**/tool_*")
# Of a transcript, only the lines that the script caused are kept, and not the client's own prompts.
_TRANSCRIPT_LINES = re.compile(r'"type":"(CommandExecution|assistant\.message|gemini)"|"agentStop"')


def tap(scratch, command):
    import fcntl  # Recordings are made on Linux, and played anywhere.

    data = sys.stdin.buffer.read()
    event = json.loads(data)
    with open(scratch / "events.jsonl", "a", encoding="utf-8") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        files = _project_files(scratch)
        reply = subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout
        # Afterwards, since the hook may have waited for the client to write something.
        files |= _client_files(scratch, event)
        variables = {name: it for name, it in os.environ.items() if _VARIABLES.fullmatch(name)}
        step = {"files": files, "variables": variables, "event": event}
        log.write(json.dumps(step | {"reply": json.loads(reply or "{}")}) + "\n")
    sys.stdout.buffer.write(reply)


def _project_files(scratch):
    """Text by path. A folder's is empty and its path ends in a slash; a read-only file's is 0."""
    files = {}
    for folder, subfolders, names in os.walk(scratch / "project"):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        files[f"{Path(folder).relative_to(scratch)}/"] = ""
        for path in (Path(folder, name) for name in names):
            is_writable = path.stat().st_mode & 0o200
            files[str(path.relative_to(scratch))] = path.read_text() if is_writable else 0
    return files


def _client_files(scratch, event):
    outputs = (path for pattern in _OUTPUTS for path in scratch.glob(pattern))
    files = {path: path.read_text() for path in outputs if path.is_file() and not path.is_symlink()}
    if (transcript := Path(event.get("transcript_path") or "")).is_file():
        lines = transcript.read_text().splitlines(keepends=True)
        files[transcript] = "".join(filter(_TRANSCRIPT_LINES.search, lines))
    return {str(path.relative_to(scratch)): text for path, text in files.items() if text}


def steps_in(scratch):
    path = scratch / "events.jsonl"
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def save(scratch, client, name):
    """One line an event, with only the files that changed, and nothing of this machine."""
    lines, before = [], {}
    for step in steps_in(scratch):
        now = step["files"]
        changed = {path: it for path, it in now.items() if before.get(path) != it}
        gone = dict.fromkeys(
            path for path in before if path not in now and path.startswith("project")
        )
        line = {"files": gone | changed, "variables": step["variables"], "event": step["event"]}
        lines.append(_fold(json.dumps(line, ensure_ascii=False)))
        before = now
    text = "\n".join(lines) + "\n"
    text = text.replace(str(scratch), SCRATCH).replace(re.sub(r"\W|_", "-", str(scratch)), "-")
    text = text.replace(sys.prefix, "/PYTHON").replace(sys.base_prefix, "/PYTHON")
    RECORDED.mkdir(exist_ok=True)
    (RECORDED / f"{client}.{name}.jsonl").write_text(text, encoding="utf-8")


def _fold(text):
    """Write a line of output that is repeated many times as `«COUNT»LINE«»`."""
    return re.sub(
        r"(a long log line\\+(?:r\\+)?n)\1{9,}",
        lambda run: f"«{len(run[0]) // len(run[1])}»{run[1]}«»",
        text,
    )


def play_back(client, name, scratch):
    """Yield each event and its variables, once the files are as they were then."""
    text = (RECORDED / f"{client}.{name}.jsonl").read_text(encoding="utf-8")
    text = re.sub("«(\\d+)»(.*?)«»", lambda run: run[2] * int(run[1]), text)
    for line in text.replace(SCRATCH, str(scratch)).splitlines():
        step = json.loads(line)
        for path, content in step["files"].items():
            if path.endswith("/.git"):
                _restore_worktree(scratch, (scratch / path).parent, content)
        for path, content in step["files"].items():
            if not path.endswith("/.git"):
                _restore(scratch / path, content, is_folder=path.endswith("/"))
        yield step["event"], step["variables"]


def _restore_worktree(scratch, folder, pointer):
    action = ("add", "-q", "--detach") if pointer else ("remove", "--force")
    subprocess.run(["git", "worktree", *action, folder], cwd=scratch / "project", check=True)


def _restore(path, content, is_folder):
    if content is None:
        shutil.rmtree(path, ignore_errors=True) if is_folder else path.unlink(missing_ok=True)
    elif is_folder:
        path.mkdir(parents=True, exist_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content or "")
        path.chmod(0o444 if content == 0 else 0o644)


if __name__ == "__main__":
    tap(Path(sys.argv[1]), sys.argv[2:])
