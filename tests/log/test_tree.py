import base64
import json
from functools import partial

import pytest

from ledger.log import entries, heads, merkle
from ledger.log.bundle_verifier import is_included
from ledger.log.notes import Note
from tests.support.processes import shared
from tests.upkeep import stranger

LEAVES = [b"leaf %d" % number for number in range(40)]


def nodes_of(leaves):
    nodes = {}
    for position, leaf in enumerate(leaves):
        for level, index, digest in merkle.completed(lambda *at: nodes[at], position, leaf):
            nodes[level, index] = digest
    return lambda *at: nodes[at]


def vectors(name):
    return [json.loads(line) for line in shared(f"vectors/{name}").read_text().splitlines()]


def decode(text):
    return base64.b64decode(text or "")


def test_a_known_tree_has_its_published_root():
    root = merkle.root(nodes_of([b"", b"\x00", b"\x10"]), 3)
    assert root.hex() == "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77"


def test_every_earlier_root_and_proof_agrees_with_the_recursive_definition():
    nodes = nodes_of(LEAVES)
    for size in range(len(LEAVES) + 1):
        root = merkle.root(nodes, size)
        assert root == stranger.root_of(LEAVES[:size])
        for position, leaf in enumerate(LEAVES[:size]):
            proof = merkle.prove_inclusion(nodes, position, size)
            assert stranger.climb(leaf, position, size, proof) == root
            assert is_included(merkle.leaf_hash(leaf), position, size, proof, root)


@pytest.mark.parametrize("size", [1, 2, 7, 8, 21])
def test_no_altered_proof_is_accepted(size):
    nodes = nodes_of(LEAVES)
    root = merkle.root(nodes, size)
    for position in range(size):
        leaf, proof = nodes(0, position), merkle.prove_inclusion(nodes, position, size)
        altered = [[*proof, root], [root, *proof]]
        altered += [proof[:i] + proof[i + 1 :] for i in range(len(proof))]
        altered += [[*proof[:i], root, *proof[i + 1 :]] for i in range(len(proof))]
        assert not any(is_included(leaf, position, size, bad, root) for bad in altered)
        for elsewhere in set(range(-1, size + 1)) - {position}:
            assert not is_included(leaf, elsewhere, size, proof, root)


def test_the_public_inclusion_vectors():
    for case in vectors("merkle-inclusion.jsonl"):
        proof = [decode(node) for node in case["proof"] or ()]
        leaf, root = decode(case["leafHash"]), decode(case["root"])
        accepted = is_included(leaf, case["leafIdx"], case["treeSize"], proof, root)
        assert accepted != case["wantErr"], case["desc"]


def test_a_stored_tree_extends_the_heads_of_the_public_consistency_vectors(store):
    texts = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657"]
    with store.write():
        for position, text in enumerate([*texts, "606162636465666768696a6b6c6d6e6f"]):
            entry = {"position": position, "kind": "", "recorded_at": "", "leaf": text}
            store.insert("log_entries", entry)
            entries._add_leaf(store, position, bytes.fromhex(text))
    cases = [case for case in vectors("merkle-consistency.jsonl") if case["desc"] == "happy path"]
    assert cases
    for case in cases:
        for size, root in ((case["size1"], case["root1"]), (case["size2"], case["root2"])):
            assert heads.extends(store, Note("", size, decode(root), "", ()))
            assert not heads.extends(store, Note("", size + 1, decode(root), "", ()))


def test_an_append_and_a_head_touch_logarithmically_many_rows(store):
    with store.write():
        for position in range(1023):
            entries._add_leaf(store, position, b"leaf")
        statements = []
        store.db.set_trace_callback(statements.append)
        merkle.root(partial(entries.tree_node, store), 1023)
        entries._add_leaf(store, 1023, b"leaf")
    assert len(set(statements)) <= 3 * 11
