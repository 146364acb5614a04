"""What a checkpoint stores as JSON has a fixed form, whatever becomes of the classes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from ledger import LedgerError
from ledger.workspace.git import state
from ledger.workspace.git.state import GitState
from ledger.workspace.scope import Scope, compile_patterns


def test_a_scope_is_stored_as_0_1_0_stored_it():
    text = '{"patterns":%s,"default_ignores":%s,"max_files":%d,"max_file_bytes":%d}'
    for scope, stored in (
        (Scope(), text % ("[]", "true", 1_000_000, 1 << 30)),
        (Scope(("é*", "!b"), False, 5, 6), text % ('["é*","!b"]', "false", 5, 6)),
    ):
        assert scope.to_json() == stored
        assert Scope.from_json(stored) == scope


def test_every_field_of_a_git_state_comes_back(store):
    samples = {bool: True, int: 3, str: "x", tuple: ("x",), frozenset: frozenset("x")}
    full = GitState(*(samples.get(type(default), {"x": "y"}) for default in GitState()))
    with store.write():
        columns = state.save(store, full)
        assert state.load(store, *columns.values()) == full
        assert state.save(store, GitState())["git"] == "{}"


def test_a_later_key_is_passed_over_and_a_later_version_is_refused(store):
    assert state.load(store, None, None, '{"available":true,"later":1}') == GitState(True)
    later = json.dumps(json.loads(Scope().to_json()) | {"v": 2})
    for read in (Scope.from_json, lambda text: state.load(store, None, None, text)):
        with pytest.raises(LedgerError, match="LEDGER_TOO_NEW"):
            read(later)


_PIECES = ["a", "b", "*", "*", "?", "/", "/**/", "**/", "[ab]", "[!a/]", "\\*"]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(_PIECES), min_size=1, max_size=9).map("".join),
    st.randoms(use_true_random=True),
)
def test_patterns_match_what_they_always_did(pattern, random):
    def name():
        return "".join(random.choices("ab", k=random.randint(1, 3)))

    paths = [
        "/".join(name() for _ in range(random.randint(1, 5))) + random.choice(["", "/"])
        for _ in range(20)
    ]
    ours, reference = compile_patterns([pattern]), GitIgnoreSpec.from_lines([pattern])
    assert list(filter(ours, paths)) == list(filter(reference.match_file, paths))


@pytest.mark.parametrize(
    "pattern", ["*a" * 200 + "*b", "**/a/" * 100 + "b", "**/*a*a*a/" * 50 + "b"]
)
def test_no_pattern_takes_exponential_time(pattern):
    assert not compile_patterns([pattern])("/".join(["a" * 250, *["a", "aaaaaa"] * 200]))
