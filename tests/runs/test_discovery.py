"""Which files a runner takes in, and which files start one. The table is model-labelled."""

import pytest

from tests.support.runs import printed

YES, NO, OPEN = "confirmed", "contradicted", "unverifiable"
CASE = "import unittest\nclass T(unittest.TestCase):\n  def test_a(self): pass\n"
MAIN = CASE + "if __name__ == '__main__':\n  unittest.main(verbosity=2)\n"
UNIT = {"tests/__init__.py": "", "tests/test_a.py": MAIN}
DJANGO = {"manage.py": "execute_from_command_line(argv)", "a/__init__.py": "", "a/tests.py": CASE}
NODE = {"a.test.js": "require('node:test')"}
GO = {"go.mod": "", "a_test.go": ""}
CRATES = {"Cargo.toml": "[package]", "src/lib.rs": "", "b/Cargo.toml": "", "b/src/lib.rs": ""}


@pytest.mark.parametrize(
    ("files", "command", "output", "bucket"),
    [
        (UNIT, "python -m unittest", "unittest-pass", YES),
        ({**UNIT, "more/test_b.py": CASE}, "python -m unittest", "unittest-pass", OPEN),
        ({**UNIT, "tests/b_test.py": CASE}, "python -m unittest", "unittest-pass", OPEN),
        ({**UNIT, "test_b.py": "def test_b(): 0"}, "python -m unittest", "unittest-pass", OPEN),
        ({"tests/test_a.py": CASE}, "python -m unittest discover -s tests", "unittest-pass", YES),
        (UNIT, "python tests/test_a.py -v", "unittest-pass", YES),
        (UNIT, "python tests/test_a.py || true", "unittest-fail", NO),
        (UNIT, "python tests/test_a.py T.test_a", "unittest-pass", OPEN),
        ({**UNIT, "test_b.py": CASE}, "python tests/test_a.py", "unittest-pass", OPEN),
        ({"test_a.py": MAIN + CASE}, "python test_a.py", "unittest-pass", OPEN),
        ({"test_a.py": "print('OK')"}, "python test_a.py", "unittest-pass", OPEN),
        (UNIT, "PYTHONOPTIMIZE=1 python -m unittest", "unittest-pass", OPEN),
        ({**UNIT, "tox.ini": "addopts = -q\n  -m 'not slow'"}, "pytest", "pytest-pass", OPEN),
        ({**UNIT, "tox.ini": "addopts = --strict-markers # -k a"}, "pytest", "pytest-pass", YES),
        (DJANGO, "python manage.py test", "unittest-pass", YES),
        (DJANGO, "./manage.py test a --parallel 2 -v 2 --noinput", "unittest-pass", YES),
        (DJANGO, "coverage run manage.py test a.tests", "unittest-pass", YES),
        (DJANGO, "python manage.py test | cat", "unittest-fail", NO),
        (DJANGO, "python manage.py test --tag fast", "unittest-pass", OPEN),
        (NODE, "node a.test.js", "node-pass", YES),
        ({**NODE, "b.spec.js": ""}, "node --test", "node-pass", OPEN),
        ({**GO, "b/b_test.go": ""}, "go test ./...", "go-pass", YES),
        ({**GO, "b/b_test.go": "", "b/go.mod": ""}, "go test ./...", "go-pass", OPEN),
        (CRATES, "cargo test", "cargo-pass", OPEN),
        ({**CRATES, "Cargo.toml": "[workspace]"}, "cargo test", "cargo-pass", YES),
    ],
)
def test_all_tests_are_those_that_the_runner_can_find(desk, files, command, output, bucket):
    desk.begin(files).report(command, printed(output))
    outcome = desk.judge()
    assert outcome.bucket == bucket, outcome
