"""Paths that need a person's eye, and contents that are never kept or shown."""

import re
from typing import Literal

_SECRET_NAME = re.compile(
    r"""
      \.env.* | .*\.env | .*\.env\.(?!d\.ts$)[^.]*(?<!\.[jt]s)(?<!\.py)
    | id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*
    | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|tfvars|tfstate|tfstate\.backup|ovpn)
    | [._]netrc | \.(npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|vault-token|s3cfg)
    | \.dev\.vars | kubeconfig | auth\.json | tokens?\.(json|txt) | \.token
    | (.*[._-])?(secrets?|credentials?|passwords?|api[_-]?keys?|service[_-]?account)
      ([._-].*)?\.(json|ya?ml|toml|ini|cfg|conf|txt|xml|csv|properties|enc)
    | \.?(secrets?|credentials?)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".docker", ".secrets", "secrets"})
_PRIVATE_KEY = rb"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----"


def kind_of(path: str) -> Literal["secrets", "git-hook", "git-setting"] | None:
    *folders, name = path.split("/")
    if ".git" in folders:
        inside = [*folders[folders.index(".git") + 1 :], name]
        if inside[0] == "hooks":
            return "git-hook"
        if name.startswith("config") or inside[0] == "info":
            return "git-setting"
    if _SECRET_NAME.fullmatch(name) or not _SECRET_FOLDERS.isdisjoint(folders):
        return "secrets"
    return None


def may_hold_secrets(path: str) -> bool:
    kind = kind_of(path)
    return kind == "secrets" or (kind == "git-setting" and "config" in path.rpartition("/")[2])


def holds_private_key(data: bytes) -> bool:
    return b"PRIVATE KEY" in data and bool(re.search(_PRIVATE_KEY, data))
