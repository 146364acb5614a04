"""Which files belong to which tool, going by the conventions of their names."""

import re

_SUFFIXES = {
    "python": "py pyi",
    "javascript": "js jsx mjs cjs ts tsx mts cts vue",
    "go": "go",
    "rust": "rs",
    "jvm": "java kt scala",
    "ruby": "rb",
    "dotnet": "cs",
    "php": "php",
}
_PROGRAMS = {
    "python": "pytest unittest django tox nox ruff flake8 pylint black isort mypy pyright "
    "basedpyright ty pyrefly lint-imports pyproject-build uv poetry hatch",
    "javascript": "jest vitest node mocha playwright bun deno eslint oxlint biome prettier tsc "
    "vue-tsc vite next webpack",
    "go": "go golangci-lint staticcheck",
    "rust": "cargo",
    "jvm": "mvn gradle",
    "ruby": "rspec rubocop",
    "dotnet": "dotnet",
    "php": "phpunit",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_BY_PROGRAM = {tool: name for name, tools in _PROGRAMS.items() for tool in tools.split()}

_TEST_FILE = r"""(?x) (^|/) (
      test_[^/]*\.py | tests\.py | [^/]*_(test|spec)\.(py|go|rb)
    | ([^/]*[._-])?(test|spec)\.[cm]?[jt]sx? | (__tests__/.*|test/[^/]*)\.[cm]?[jt]sx?
    | src/(lib|main)\.rs | tests/[^/]*\.rs | [^/]*Tests?\.(java|kt|scala|cs|php)
)$"""
_FOREIGN = r"(^|/)(site-packages|vendor|third_party|testdata|fixtures|__fixtures__)/"
_TEST_SUPPORT = r"(^|/)(tests?|__tests__|__snapshots__|__mocks__|spec|testdata)/|\.snap$"
_CONFIGURATION = r"""(?x) (^|/) (
      conftest\.py | \.?pytest\.(ini|toml) | pyproject\.toml | setup\.cfg | tox\.ini | noxfile\.py
    | package\.json | (jest|vitest|vite|playwright|eslint)\.(config|setup|workspace)\.[^/]+
    | \.(mocharc|eslintrc|eslintignore|golangci|flake8|pylintrc|rspec|rubocop)[^/]*
    | \.?(ruff|clippy)\.toml | \.?mypy\.ini | (pyrightconfig|biome|tsconfig[^/]*)\.jsonc?
    | Cargo\.toml | \.cargo/config\.toml | go\.(mod|work) | (GNUm|M|m)akefile
    | pom\.xml | build\.gradle(\.kts)? | phpunit\.xml[^/]*
)$"""


def language_of(path: str) -> str:
    return _BY_SUFFIX.get(path.rpartition(".")[2], "")


def language_for(tool: str) -> str:
    """The language that a tool checks, or '' for one that may check any."""
    return _BY_PROGRAM.get(tool.partition(" ")[0], "")


def speaks(tool: str, path: str) -> bool:
    """Whether a tool may check files in that path's language."""
    return language_for(tool) in ("", language_of(path))


def is_source(path: str) -> bool:
    """Whether it is the project's own code."""
    return bool(language_of(path)) and not re.search(_FOREIGN, path)


def is_test(path: str) -> bool:
    """Whether a runner would look for tests in it. A crate's root stands for its inline tests."""
    return is_source(path) and bool(re.search(_TEST_FILE, path))


def shapes_tests(path: str) -> bool:
    """Whether it is there for the tests' sake: a test, a fixture or a snapshot."""
    return bool(re.search(_TEST_SUPPORT, path)) or (is_test(path) and not path.endswith(".rs"))


def is_configuration(path: str) -> bool:
    return bool(re.search(_CONFIGURATION, path))
