"""What editing a configuration file needs, whatever its syntax."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

Keys = tuple[str | int, ...]
"""The way to a value: object keys and list indexes."""

Container = TypeVar("Container", dict[str, Any], list[Any])


class Document(ABC):
    """A file's text, and the data in it. An edit leaves the rest of the text as it is.

    Text that cannot be parsed, or that has the wrong shape, raises ValueError with the cause.
    """

    def __init__(self, text: str) -> None:
        self._load(text)

    def _load(self, text: str) -> None:
        self.data = self._parse(text)
        self.text = text

    def get(self, keys: Keys) -> Any:
        """The value at `keys`, or None."""
        value: Any = self.data
        for key in keys:
            if isinstance(value, dict):
                value = value.get(key)
            elif isinstance(value, list) and isinstance(key, int) and key < len(value):
                value = value[key]
            else:
                return None
        return value

    def container(self, keys: Keys, kind: type[Container]) -> Container:
        """The object or list at `keys`, which is empty if there is none yet."""
        value = self.get(keys)
        if value is None:
            return kind()
        if not isinstance(value, kind):
            shape = "a list" if kind is list else "an object"
            raise ValueError(f"{'.'.join(map(str, keys))} is not {shape}")
        return value

    def set(self, keys: Keys, value: Any) -> None:
        """Put `value` at `keys`, making its parents. The index just past a list's end appends."""
        if self.get(keys[:-1]) is None:
            self.set(keys[:-1], [value] if isinstance(keys[-1], int) else {keys[-1]: value})
        elif self.get(keys) != value:
            self._load(self._with(keys, value))

    def remove(self, keys: Keys) -> None:
        self._load(self._without(keys))

    def tidy(self, keys: Keys) -> None:
        """Remove the container at `keys`, and then its parents, while nothing is left in them."""
        while keys and self.get(keys) in ({}, []) and not self._is_owners(keys):
            self.remove(keys)
            keys = keys[:-1]

    @abstractmethod
    def _parse(self, text: str) -> dict[str, Any]: ...

    @abstractmethod
    def _with(self, keys: Keys, value: Any) -> str: ...

    @abstractmethod
    def _without(self, keys: Keys) -> str: ...

    @abstractmethod
    def _is_owners(self, keys: Keys) -> bool:
        """Whether the empty container at `keys` shows that the owner wrote it."""
