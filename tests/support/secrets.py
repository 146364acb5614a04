"""Made-up secrets, each as a program might print it. They are put together here, so that no
scanner takes this file for a leak."""

from typing import NamedTuple


class Secret(NamedTuple):
    value: str
    template: str = "found {} there"

    @property
    def text(self):
        return self.template.replace("{}", self.value)


_KEY = "-----BEGIN RSA PRIV" + "ATE KEY-----\n{}\nq83v\n-----END RSA PRIV" + "ATE KEY-----"

SECRETS = {
    "github": Secret("ghp" + "_" + "Zq81" * 9),
    "github-fine-grained": Secret("github" + "_pat_11AB_" + "Yr72" * 15),
    "gitlab": Secret("glpat" + "-" + "Xs63" * 5),
    "aws-id": Secret("AK" + "IA" + "WT54" * 4),
    "aws-secret": Secret("Vu45/" * 8, "aws_secret_access_key = {}"),
    "google": Secret("AI" + "za" + "Uv367" * 7),
    "slack": Secret("xox" + "b-1234567890-" + "Tw27" * 6),
    "slack-webhook": Secret("T0001/B0002/" + "Sx18" * 6, "https://hooks.slack.com/services/{}"),
    "stripe": Secret("sk" + "_live_" + "Ry09" * 6),
    "openai": Secret("sk" + "-proj-" + "Qz90" * 12),
    "anthropic": Secret("sk" + "-ant-api03-" + "Pa81" * 20),
    "npm": Secret("npm" + "_" + "Ob72" * 9),
    "jwt": Secret("ey" + "JhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + "Nc63" * 8),
    "private-key": Secret("MIIE" + "Md54" * 15, _KEY),
    "variable": Secret("correcthorse", "DB_PASSWORD={}"),
    "json": Secret("open sesame 77", '{"user": "bob", "password": "{}"}'),
    "yaml": Secret("tangerine", "    POSTGRES_PASSWORD: {}"),
    "database-url": Secret("Le45p!ss", "postgres://app:{}@db.example.org:5432/app"),
    "query": Secret("Kf36Kf36", "https://example.org/a?page=2&access_token={}"),
    "bearer": Secret("Jg27Jg27Jg27", "Authorization: Bearer {}"),
    "basic": Secret("Ym9iOkloMThJaDE4", "> authorization: Basic {}"),
    "header": Secret("Hi09Hi09", "X-Auth-Token: {}"),
    "cookie": Secret("Gj90Gj90", "Set-Cookie: sid={}; Path=/"),
    "option": Secret("Fk81Fk81", "deploy --apikey {} --verbose"),
    "user-option": Secret("El72El72", "curl -u bob:{} https://example.org/"),
    "connection-string": Secret("Dm63Dm63", "Server=db;Uid=app;Pwd={};Encrypt=yes"),
}
ALL = "\n".join(secret.text for secret in SECRETS.values()) + "\n"


def leaked(text):
    """The kinds of secret that `text` shows."""
    return [kind for kind, secret in SECRETS.items() if secret.value in text]
