"""Bound what a child process may use."""

import sys
from contextlib import suppress


def limit_this_process(memory_bytes: int, cpu_seconds: int) -> None:
    """Where the system has no such limit, the parent's time limit is the only bound."""
    if sys.platform == "win32":
        return
    import resource

    limits = {
        resource.RLIMIT_AS: memory_bytes,
        resource.RLIMIT_CPU: cpu_seconds,
        resource.RLIMIT_CORE: 0,
    }
    for kind, most in limits.items():
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))
