from tests.support.authority import authority
from tests.support.github import github
from tests.support.upkeep import full
from tests.support.web import site

__all__ = ["authority", "full", "github", "site"]
