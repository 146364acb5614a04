"""Keep the record that an AI agent did not write, and hold its account against it.

The public API is `__all__`. Names load on first use, so that a hook starts quickly.
"""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ledger.api import Ledger
    from ledger.errors import LedgerError
    from ledger.settings import Settings
    from ledger.version import __version__

__all__ = ["Ledger", "LedgerError", "Settings", "__version__"]

_MODULES = ("version", "errors", "settings", "api")


def __getattr__(name: str) -> object:
    if name in __all__:
        for module in (import_module(f"ledger.{each}") for each in _MODULES):
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'ledger' has no attribute {name!r}")
