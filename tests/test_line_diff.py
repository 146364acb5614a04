"""Our diffs are ones that git applies."""

import random

from ledger import line_diff


def test_git_turns_the_old_text_into_the_new_with_our_diff(repo):
    rng = random.Random(1)
    wanted, patch = {}, ""
    for number in range(150):
        old = [
            rng.choice(["a\n", "b\n", "\n", "-c\r\n", "+\f\n"]) for _ in range(rng.randrange(30))
        ]
        new = list(old)
        for _ in range(rng.randrange(1, 4)):
            at = rng.randint(0, len(new))
            new[at : at + rng.randrange(3)] = ["new\n"] * rng.randrange(3)
        texts = ["".join(lines) + rng.choice(["", "", "tail"]) for lines in (old, new)]
        found = line_diff.compare(*texts)
        assert bool(found.hunks) == (texts[0] != texts[1])
        repo.write({f"f{number}": texts[0]})
        wanted[f"f{number}"] = texts[1]
        patch += f"--- a/f{number}\n+++ b/f{number}\n{found.hunks}" if found.hunks else ""
    repo.write({"patch": patch}).git("apply", "--whitespace=nowarn", "patch")
    assert {name: (repo / name).read_bytes().decode() for name in wanted} == wanted


def test_lines_are_counted():
    assert line_diff.compare("a\nb\nc\n", "a\nB\nB\nc\n")[1:] == (2, 1)
