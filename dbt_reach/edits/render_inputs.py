"""The inputs that each side is rendered with: production's, but for the vars that the pull request declares."""

from functools import cached_property
from pathlib import Path

import msgspec

from dbt_reach.dbt.checkout import checkout_of
from dbt_reach.dbt.inputs import Inputs
from dbt_reach.dbt.project import Project
from dbt_reach.jinja.mentions import words_of
from dbt_reach.jinja.project_file import declared_in, read_project_file
from dbt_reach.jinja.variables import edited_vars


class BothInputs:
    def __init__(self, base: Project, head: Project) -> None:
        self._recorded, self._head = base.inputs or Inputs(), head

    @cached_property
    def _in_checkout(self) -> Inputs | None:
        folder = self._checkout()
        project_file = read_project_file(folder) if folder else None
        return declared_in(project_file) if project_file and project_file.name == self._head.name else None

    def _checkout(self) -> Path | None:
        """A compiled manifest that merely lies in a project may have been made from other vars than those there."""
        head = self._head
        folder = checkout_of(head)
        if folder is None or head.folder or Path(head.origin).resolve().is_relative_to(folder / "target"):
            return folder
        return None if any(node.sql for node in head.relations.values()) else folder

    @property
    def has_declarations(self) -> bool:
        """Whether the vars that both sides declare are known."""
        return bool(self._recorded.declared) and self._in_checkout is not None

    @cached_property
    def before(self) -> Inputs:
        """With no record of production's vars, the pull request's are tried: reproducing its SQL bears them out."""
        recorded, checkout = self._recorded, self._in_checkout
        if checkout is None:
            return recorded
        if not recorded.declared:
            return self.after
        # A package that production's checkout had not installed declares what it does here.
        declared = checkout.declared | recorded.declared
        return msgspec.structs.replace(recorded, declared=declared, values=self.after.values)

    @cached_property
    def after(self) -> Inputs:
        recorded, checkout = self._recorded, self._in_checkout
        if checkout is None:
            return msgspec.structs.replace(recorded, declared={})
        return msgspec.structs.replace(
            recorded,
            declared=recorded.declared | checkout.declared,
            values=recorded.values | checkout.values,
            dispatch=checkout.dispatch,
        )

    @cached_property
    def edited_vars(self) -> frozenset[str] | None:
        return frozenset(edited_vars(self.before, self.after)) if self.has_declarations else None

    @cached_property
    def deleted_vars(self) -> frozenset[str]:
        """The edited vars that nothing declares any more."""
        left = {key.rpartition(".")[2] for declared in self.after.declared.values() for key in declared}
        return (self.edited_vars or frozenset()) - left

    @property
    def is_dispatch_edited(self) -> bool:
        return self.has_declarations and self.before.dispatch != self.after.dispatch

    def vars_reading(self, names: frozenset[str]) -> frozenset[str]:
        """The vars whose value is Jinja that uses one of these vars or macros, directly or through another var."""
        if not names or not self.has_declarations:
            return frozenset()
        values = self.after.values
        declarations = (item for declared in self.after.declared.values() for item in declared.items())
        words = [(key.rpartition(".")[2], words_of(str(values.get(digest)))) for key, digest in declarations]
        found: set[str] = set()
        while fresh := {name for name, used in words if used & (names | found)} - found:
            found |= fresh
        return frozenset(found)
