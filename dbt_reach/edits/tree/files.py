"""A working tree's files, against those that production was built from."""

from functools import cached_property

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.inputs import Inputs
from dbt_reach.jinja.project_file import ProjectFile
from dbt_reach.jinja.source_files import file_digest, outline_digest, source_files


class NeedsDbt(Exception):
    """Only dbt's parser can tell what an edit does. The message is a clause: "models/schema.yml was edited"."""


class Tree:
    def __init__(self, project_file: ProjectFile, production: Inputs) -> None:
        self.project_file, self.folder, self._production = project_file, project_file.folder, production
        self.kinds = source_files(project_file)
        """The kind of resource in each file's folder, by the file's path."""

    def read(self, path: str) -> bytes:
        if path not in self.kinds:
            return b""
        try:
            with open(f"{self.folder}/{path}", "rb") as file:  # noqa: PTH123  (pathlib doubles the cost of each file)
                return file.read()
        except OSError as error:
            raise ReachError(
                f"{self.folder / path} cannot be read ({error.strerror}). Mend it, or remove it."
            ) from None

    def text(self, path: str) -> str:
        """As dbt reads a file."""
        try:
            return self.read(path).decode().strip()
        except UnicodeDecodeError:
            raise NeedsDbt(f"{path} is not UTF-8") from None

    def is_new(self, path: str) -> bool:
        return path not in self._production.files

    @cached_property
    def edited(self) -> list[str]:
        """New and removed files too."""
        before = self._production.files
        removed = [path for path in before if path not in self.kinds]
        return removed + [path for path in self.kinds if before.get(path) != file_digest(self.read(path))]

    def has_same_outline(self, path: str) -> bool:
        """Whether a YAML or Markdown file differs only in its prose."""
        before = "" if self.is_new(path) else self._production.outlines.get(path)
        return before == outline_digest(path, self.read(path))

    def kind_of(self, path: str) -> str:
        """Also for a file that was removed."""
        folders = self.project_file.source_folders.items()
        return self.kinds.get(path) or next((kind for top, kind in folders if path.startswith(f"{top}/")), "project")
