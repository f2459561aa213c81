"""Random choices that have names, so that one can be thrown again while the others stay as they fell."""

from dataclasses import dataclass, field, replace
from hashlib import blake2b


@dataclass(frozen=True)
class Dice:
    path: str
    rethrown: dict[str, int] = field(default_factory=dict)
    thrown: dict[str, bool] = field(default_factory=dict)
    """Each choice that was made, and whether it is only one of style."""

    def __truediv__(self, name):
        return replace(self, path=f"{self.path}/{name}")

    def shuffled(self, name, options, style=False):
        """Options are ranked one by one, so a new option does not reorder the others."""
        key = f"{self.path}/{name}"
        if len(options) > 1:
            self.thrown[key] = style
        salt = self.rethrown.get(key, 0)
        return sorted(options, key=lambda option: blake2b(f"{key} {salt} {option}".encode(), digest_size=8).digest())

    def pick(self, name, options, style=False):
        return self.shuffled(name, list(options), style)[0]

    def style(self, name, *options):
        """A choice between spellings of one meaning."""
        return options[self.pick(name, range(len(options)), style=True)]

    def chance(self, name, tenths):
        return self.pick(name, range(10)) < tenths
