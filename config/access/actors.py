"""Who is asking. A log-in, an API key and an embed token each resolve to one of these."""

from collections.abc import Iterable
from dataclasses import dataclass

from config.core.errors import Forbidden

SCOPES = ("read", "write", "replication-pipeline::manage")
# The parts of `write` that an embed token can have without the rest.
_PARTS_OF_WRITE = {"upload": "upload files", "fix": "fix rows", "edit": "change pipelines"}


def rights_of(scopes: Iterable[str]) -> frozenset[str]:
    granted = frozenset(scopes)
    return granted.union(_PARTS_OF_WRITE) if "write" in granted else granted


@dataclass(frozen=True)
class Actor:
    name: str
    customer_id: str | None
    """None for staff, who act for all customers. It has no default, so that nobody is staff by omission."""
    rights: frozenset[str] = rights_of(SCOPES)
    origin: str | None = None
    """For an embed token, the site whose pages may use it."""
    template_id: str | None = None
    """For an embed token, the template that binds its pipelines."""
    role: str | None = None
    """For a log-in."""
    key_id: str | None = None

    @property
    def is_staff(self) -> bool:
        return self.customer_id is None

    @property
    def is_embedded(self) -> bool:
        return self.origin is not None

    def require_staff(self, action: str) -> None:
        if not self.is_staff:
            raise Forbidden("staff_only", f"Only staff can {action}.")

    def require(self, right: str) -> None:
        if right in self.rights:
            return
        if self.is_embedded:
            raise Forbidden("permission_missing", f"You are not allowed to {_PARTS_OF_WRITE.get(right, 'do this')}.")
        if self.role:
            raise Forbidden("role_missing", f"A {self.role} cannot do this.", "Ask an admin for another role.")
        scope = "write" if right in _PARTS_OF_WRITE else right
        raise Forbidden("scope_missing", f'This needs the scope "{scope}".', "Use a key that has it.")
