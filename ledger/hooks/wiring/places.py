"""Where each client keeps its servers and its hooks."""

import os
from pathlib import Path
from typing import NamedTuple

from ledger.system import places


class Places(NamedTuple):
    servers: Path
    hooks: Path | None = None


class Client(NamedTuple):
    name: str
    servers_key: str = "mcpServers"
    names_transport: bool = False
    """Whether a server's entry needs `"type": "stdio"`."""
    next_step: str = "Restart it to load the change."

    def user_places(self) -> Places:
        home, desk = Path.home(), places.desktop_settings_folder()
        claude = _moved("CLAUDE_CONFIG_DIR")
        codex = _moved("CODEX_HOME") or home / ".codex"
        gemini = (_moved("GEMINI_CLI_HOME") or home) / ".gemini/settings.json"
        return {
            "claude-code": Places(
                (claude or home) / ".claude.json", (claude or home / ".claude") / "settings.json"
            ),
            "claude-desktop": Places(desk / "Claude/claude_desktop_config.json"),
            "codex": Places(codex / "config.toml", codex / "hooks.json"),
            "gemini": Places(gemini, gemini),
            "cursor": Places(home / ".cursor/mcp.json"),
            "vscode": Places(desk / "Code/User/mcp.json"),
        }[self.name]

    def project_places(self, top: Path) -> Places | None:
        return {
            "claude-code": Places(top / ".mcp.json", top / ".claude/settings.json"),
            "codex": Places(top / ".codex/config.toml", top / ".codex/hooks.json"),
            "gemini": Places(top / ".gemini/settings.json", top / ".gemini/settings.json"),
            "cursor": Places(top / ".cursor/mcp.json"),
            "vscode": Places(top / ".vscode/mcp.json"),
        }.get(self.name)


CLIENTS = {
    client.name: client
    for client in (
        Client("claude-code", names_transport=True),
        Client("claude-desktop"),
        Client(
            "codex",
            "mcp_servers",
            next_step="Restart it, then trust the hooks with /hooks: until then it skips them.",
        ),
        Client("gemini"),
        Client("cursor", names_transport=True),
        Client("vscode", "servers", names_transport=True),
    )
}


def _moved(variable: str) -> Path | None:
    folder = os.environ.get(variable)
    return Path(folder).expanduser().absolute() if folder else None
