"""How far the owner has set GitHub up."""

from ledger.settings import Settings
from ledger.sync import faults


def missing(settings: Settings) -> list[str]:
    """The variables that syncing needs and does not have."""
    needed = {
        "GITHUB_OWNER": settings.github_owner,
        "GITHUB_REPO": settings.github_repo,
        "GITHUB_TOKEN": settings.github_token,
    }
    return [name for name, value in needed.items() if not value]


def require(settings: Settings) -> None:
    """Raises REMOTE_NOT_CONFIGURED, naming what is missing."""
    if lacking := missing(settings):
        raise faults.not_configured(lacking)


def wanted(settings: Settings) -> bool:
    """Whether the owner means to sync. A token alone says nothing: many shells export one."""
    return bool(settings.github_owner or settings.github_repo)


def repository(settings: Settings) -> str:
    return f"{settings.github_owner}/{settings.github_repo}"


def address(settings: Settings) -> str:
    return f"{settings.github_api_url}/repos/{repository(settings)}"
