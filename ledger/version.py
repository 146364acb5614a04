"""The release number, for packaging, `--version` and the User-Agent."""

__version__ = "0.2.0"
