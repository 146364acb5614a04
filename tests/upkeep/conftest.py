from tests.support.github import github
from tests.support.upkeep import full
from tests.support.web import site

__all__ = ["full", "github", "site"]
