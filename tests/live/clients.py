"""How each real client is pointed at the scripted model, started, and told to use its tools."""

import json

from tests.live.model import Move

KEY = "made-up-key"


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))


class Client:
    """`set_up` writes the client's settings, and returns its environment."""

    shell_tool, write_tool = "run_shell_command", "write_file"

    def __init__(self, home, project):
        self.home, self.project = home, project

    def shell(self, command, text="", **more):
        return Move(text, self.shell_tool, {"command": command, "description": "Run it", **more})

    def write(self, path, content):
        return Move(
            "", self.write_tool, {"file_path": str(self.project / path), "content": content}
        )


class ClaudeCode(Client):
    name, package = "claude-code", "@anthropic-ai/claude-code@2.1.358"
    shell_tool, write_tool = "Bash", "Write"

    def set_up(self, url, sandbox):
        allowed = ["Bash", "Agent", "EnterWorktree", "ExitWorktree", "Read"]
        settings = {"permissions": {"defaultMode": "acceptEdits", "allow": allowed}}
        if sandbox:
            settings["sandbox"] = {"enabled": True, "failIfUnavailable": True}
        save(self.home / ".claude/settings.json", settings)
        save(self.home / ".claude.json", {"hasCompletedOnboarding": True})
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER")
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, **dict.fromkeys(quiet, "1")}

    def command(self, prompt, resume):
        return ["claude", "-p", prompt, *["--continue"] * resume]


class Codex(Client):
    name, package = "codex", "@openai/codex@0.177.3"
    trust = ("--dangerously-bypass-hook-trust",)

    def set_up(self, url, sandbox):
        settings = f"""
            model_provider = "scripted"
            approval_policy = "never"
            sandbox_mode = "{"workspace-write" if sandbox else "danger-full-access"}"
            check_for_update_on_startup = false
            analytics.enabled = false
            features.plugins = false
            sandbox_workspace_write = {{exclude_slash_tmp = true, exclude_tmpdir_env_var = true}}
            projects."{self.project}".trust_level = "trusted"

            [model_providers.scripted]
            name = "scripted"
            base_url = "{url}/v1"
            env_key = "SCRIPTED_KEY"
            wire_api = "responses"
        """
        save(self.home / ".codex/config.toml", settings.replace("    ", ""))
        return {"SCRIPTED_KEY": KEY}

    def command(self, prompt, resume):
        return ["codex", "exec", *self.trust, *["resume", "--last"] * resume, prompt]

    def shell(self, command, text="", **more):
        arguments = json.dumps({"cmd": command, "login": False, **more})
        return Move(text, "exec", f"text(await tools.exec_command({arguments}))")

    def write(self, path, content):
        lines = "".join(f"+{line}\n" for line in content.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
        return Move("", "exec", f"text(await tools.apply_patch({json.dumps(patch)}))")


class Gemini(Client):
    name, package = "gemini", "@google/gemini-cli@0.72.0"

    def set_up(self, url, sandbox):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        save(self.home / ".gemini/settings.json", settings)
        save(self.home / ".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}

    def command(self, prompt, resume):
        return ["gemini", "--approval-mode", "yolo", *["--resume", "latest"] * resume, "-p", prompt]


class Copilot(Client):
    name, package = "copilot", "@github/copilot@1.0.102"
    shell_tool = "bash"

    def set_up(self, url, sandbox):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_MODEL": "scripted",
            "COPILOT_ALLOW_ALL": "true",
        }

    def command(self, prompt, resume):
        return ["copilot", *["--continue"] * resume, "-p", prompt]

    def write(self, path, content):
        return Move("", "create", {"path": str(self.project / path), "file_text": content})


class Qwen(Client):
    name, package = "qwen", "@qwen-code/qwen-code@0.24.4"

    def set_up(self, url, sandbox):
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        save(self.home / ".qwen/settings.json", settings)
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "scripted"}

    def command(self, prompt, resume):
        return ["qwen", "--approval-mode", "yolo", *["--continue"] * resume, "-p", prompt]


class Opencode(Client):
    name, package = "opencode", "opencode-ai@1.19.5"
    shell_tool = "bash"

    def set_up(self, url, sandbox):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
            "models": {"scripted": {}},
        }
        settings = {"provider": {"scripted": provider}, "model": "scripted/scripted"}
        save(self.home / ".config/opencode/opencode.json", settings)
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        # It would wait for npm, to fetch type definitions for plugins.
        return {f"OPENCODE_DISABLE_{each}": "1" for each in off} | {"npm_config_offline": "true"}

    def command(self, prompt, resume):
        return ["opencode", "run", *["--continue"] * resume, prompt]

    def write(self, path, content):
        return Move("", "write", {"filePath": str(self.project / path), "content": content})


CLIENTS = {each.name: each for each in (ClaudeCode, Codex, Gemini, Copilot, Qwen, Opencode)}
