"""Hooks, as Claude Code runs them."""

import json
import sys

from tests.benchmarks.measure import in_turn, ratio, sh


def turn(bench):
    tree = bench.mid
    ledger, shadow = tree.ledger(), tree.shadow_git()

    def event(name, **more):
        payload = {"session_id": "s", "cwd": str(tree.path), "hook_event_name": name, **more}
        return ledger("hook", "claude-code", input=json.dumps(payload).encode())

    def ignored():
        event("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}, tool_use_id="t")

    def prompt():
        assert event("UserPromptSubmit", prompt="Go on") == b""

    def stop():
        bullets = "".join(f"- `{file.relative_to(tree.path)}`\n" for file in tree.edited)
        message = f"Done. I edited these files:\n\n{bullets}\nThe change is small."
        assert event("Stop", last_assistant_message=message, stop_hook_active=False) == b""

    ours, theirs = in_turn([ignored, lambda: sh(sys.executable, "-c", "")], bench.rounds * 3)
    yield ratio("A hook's ignored event", ours, "bare Python", theirs, 3)

    tree.edit_ten()
    prompt()
    ours, theirs = in_turn([stop, shadow], bench.rounds, lambda: (prompt(), tree.edit_ten()))
    yield ratio("The turn-end hook, mid", ours, "shadow git", theirs, 4)

    def end_a_turn_then_edit():
        event("Stop", last_assistant_message="", stop_hook_active=False)
        tree.edit_ten()

    ours, theirs = in_turn([prompt, shadow], bench.rounds, end_a_turn_then_edit)
    yield ratio("The prompt hook, mid", ours, "shadow git", theirs, 4)
