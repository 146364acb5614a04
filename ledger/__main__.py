"""The `evidence-ledger` command."""

import gc
import sys


def main() -> None:
    # Imports and manifests make many objects and no cycles, so looking for some is wasted time.
    gc.set_threshold(200_000)
    # A hook runs on every event of an agent, and must exit 0 even on bad usage: it skips click.
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from ledger.hooks.entry import main as hook

        hook(sys.argv[2:])
    else:
        from ledger.cli.main import main as command

        command()


if __name__ == "__main__":
    main()
