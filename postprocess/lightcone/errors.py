"""The errors that a user can put right."""

from pathlib import Path


class InputError(Exception):
    """A file that cannot be read or written. The message is one line: the file, then the cause."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(" ".join(f"{path}: {cause}".splitlines()))
        self.path, self.cause = path, cause

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        return type(self), (self.path, self.cause)


class RunError(Exception):
    """The simulator could not be started, refused its input or failed. The message is its own."""
