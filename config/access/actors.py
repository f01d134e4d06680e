"""Who is asking. A log-in and an API key each resolve to one of these."""

from dataclasses import dataclass

from config.core.errors import Forbidden

SCOPES = ("read", "write", "replication-pipeline::manage")


@dataclass(frozen=True)
class Actor:
    name: str
    customer_id: str | None
    """None for staff, who act for all customers. It has no default, so that nobody is staff by omission."""
    scopes: frozenset[str] = frozenset(SCOPES)

    @property
    def is_staff(self) -> bool:
        return self.customer_id is None

    def require_staff(self, action: str) -> None:
        if not self.is_staff:
            raise Forbidden("staff_only", f"Only staff can {action}.", "Use a key for all customers.")

    def require(self, scope: str) -> None:
        if scope not in self.scopes:
            raise Forbidden("scope_missing", f'This needs the scope "{scope}".', "Use a key that has it.")
