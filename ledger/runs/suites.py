"""What a file is for and which language it is in, going by the conventions of its name."""

import re
from functools import lru_cache

_SUFFIXES = {
    "python": "py pyi",
    "javascript": "js jsx mjs cjs ts tsx mts cts vue svelte",
    "go": "go",
    "rust": "rs",
    "jvm": "java kt scala",
    "ruby": "rb",
    "dotnet": "cs fs",
    "php": "php",
    "swift": "swift",
    "c": "c cc cpp cxx h hpp",
    "elixir": "ex exs",
    "dart": "dart",
    "shell": "sh bash bats",
}
_BY_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
# The files that set up each language's tools; those under '' set up any.
_CONFIGURATION = {
    "python": r"""conftest\.py | \.?pytest\.(ini|toml) | pyproject\.toml | setup\.cfg | tox\.ini
        | noxfile\.py | \.(flake8|pylintrc) | \.?ruff\.toml | \.?mypy\.ini | pyrightconfig\.json""",
    "javascript": r"""package\.json | \.(mocharc|eslintrc|eslintignore).* | bunfig\.toml
        | (jest|vitest|vite|playwright|eslint)\.(config|setup|workspace)\..+
        | (biome|deno|turbo|tsconfig.*)\.jsonc?""",
    "go": r"go\.(mod|work) | \.golangci.*",
    "rust": r"Cargo\.toml | \.?clippy\.toml | nextest\.toml",
    "jvm": r"pom\.xml | build\.gradle(\.kts)?",
    "ruby": r"\.(rspec|rubocop).*",
    "php": r"phpunit\.xml.*",
    "swift": r"Package\.swift",
    "c": r"CMakeLists\.txt",
    "": r"(GNUm|M|m)akefile | \.?[Jj]ustfile | \.?mise\.toml | Taskfile\.ya?ml",
}
_ANY_CONFIGURATION = re.compile(
    "|".join(f"(?P<{language or 'any'}>{files})" for language, files in _CONFIGURATION.items()),
    re.VERBOSE,
)
_TEST_FILE = re.compile(
    r"""(^|/) (
      test_[^/]*\.py | tests\.(py|rs) | [^/]*_(test|spec)\.(py|go|rb|exs|dart) | [^/]*\.bats
    | ([^/]*[._-])?(test|spec)\.[cm]?[jt]sx? | (__tests__/.*|test/[^/]*)\.[cm]?[jt]sx?
    | src/(lib|main)\.rs | tests/[^/]*\.rs | [^/]*Tests?\.(java|kt|scala|cs|php|swift)
    )$""",
    re.VERBOSE,
)
_FOREIGN = re.compile(r"(^|/)(site-packages|vendor|third_party|testdata|(__)?fixtures(__)?)/")
_TEST_SUPPORT = re.compile(r"(^|/)(tests?|__(tests|snapshots|mocks)__|spec|testdata)/|\.snap$")
_DOCUMENTATION = re.compile(
    r"(?i:\.(md|mdx|rst|adoc|png|jpe?g|gif|svg|webp|pdf))$|(^|/)docs?/.*\.txt$"
    r"|(^|/)(README|LICEN[CS]E|CHANGE(LOG|S)|NOTICE|AUTHORS|TODO|CODEOWNERS)(\.txt)?$"
)


def language_of(path: str) -> str:
    """The language that a file is written in, or '' if it is not code."""
    return _BY_SUFFIX.get(path.rpartition(".")[2], "") if "." in path else ""


def is_source(path: str) -> bool:
    """Whether it is the project's own code."""
    return bool(language_of(path)) and not _FOREIGN.search(path)


@lru_cache(maxsize=4096)
def is_test(path: str) -> bool:
    """Whether a runner would look for tests in it. A crate's root stands for its inline tests."""
    return is_source(path) and bool(_TEST_FILE.search(path))


def shapes_tests(path: str) -> bool:
    """Whether it is there for the tests' sake: a test, a fixture or a snapshot."""
    return bool(_TEST_SUPPORT.search(path)) or (is_test(path) and not path.endswith(".rs"))


def is_configuration(path: str) -> bool:
    """Whether it sets up a test runner, a linter, a type checker or a build."""
    return configured_language(path) is not None or path.endswith(".cargo/config.toml")


def is_for_linters(path: str) -> bool:
    """Whether it sets up a linter or a formatter, and nothing else."""
    linters = "eslint|prettier|biome|stylelint|ruff|flake8|pylint|golangci|clippy|rubocop"
    return bool(
        re.search(rf"(^|/)(\.({linters})[^/]*|({linters})\.(config\.\w+|toml|jsonc?))$", path)
    )


def configured_language(path: str) -> str | None:
    """The language whose tools it sets up; '' for any, and None if it sets up none."""
    found = _ANY_CONFIGURATION.fullmatch(path.rpartition("/")[2])
    return (found.lastgroup or "").removesuffix("any") if found else None


def is_documentation(path: str) -> bool:
    """Whether it is prose or a picture for people to read, and no test's data."""
    is_data = _FOREIGN.search(path) or "snapshots" in path
    return bool(_DOCUMENTATION.search(path)) and not is_data


def may_be_data(path: str) -> bool:
    """Whether a file that is not code may be read by code, and is not only there for tools."""
    folder, _, name = path.rpartition("/")
    is_for_tools = "/." in f"/{path}" or re.search(
        r"(?i)docker|lock\b|\.(sum|s?css)$|^docs?/", path
    )
    return name.startswith(".env") or (bool(folder) and "." in name and not is_for_tools)


def subject_of(path: str) -> str:
    """The name that a file shares with its tests: `calc` for `calc.ts` and `test_calc.py`."""
    stem = path.rpartition("/")[2].partition(".")[0]
    return re.sub(r"^test_|[_-](test|spec)$|Tests?$", "", stem)
