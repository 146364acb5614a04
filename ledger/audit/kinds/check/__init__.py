"""Settle "the tests pass", and the like for lint, types and builds, from recorded runs.

`evidence` finds the checks that a claim is about, `extent` and `numbers` hold its scope and its
counts against them, `weaknesses` gives the warnings, and `hearing` the verdict.
"""

from ledger.audit.kinds.check.evidence import CheckClaim
from ledger.audit.kinds.check.hearing import Outcome, judge
from ledger.audit.kinds.check.weaknesses import WEAKENED

__all__ = ["WEAKENED", "CheckClaim", "Outcome", "judge"]
