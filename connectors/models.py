import shutil
import time
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from datetime import timedelta
from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone

from config.access.models import Shareable
from config.core.errors import HeadraceError
from connectors.kinds.base import Kind, kinds
from connectors.kinds.site import Site
from connectors.nesting import merged
from connectors.secrets import seal, unseal

_LONGEST_RENEWAL = timedelta(minutes=2)
SPENT = "spent:"
"""Before the path of a secret that its server has replaced, it names the one that a person had entered."""


class Connector(Shareable):
    id_prefix = "con"

    direction = models.CharField(max_length=6, choices=[("input", "Input"), ("output", "Output")])
    kind = models.CharField(max_length=40)
    alias = models.CharField(max_length=100, blank=True, help_text="Payloads can name it by this instead of its id.")
    path_prefix = models.CharField(max_length=200, blank=True, help_text="YAML reaches it by paths that start so.")
    config = models.JSONField(default=dict, blank=True)
    sealed_secrets = models.TextField(editable=False)
    private_endpoints = models.JSONField(
        default=list, editable=False, help_text="The hosts and ports that staff saved while they were private."
    )
    renewing_until = models.DateTimeField(null=True, editable=False)

    is_unsaved = False
    """It holds settings that are not stored, as when a form tests them."""

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["customer", "alias"], condition=~models.Q(alias=""), name="connector_alias")
        ]

    def save(self, **options: Any) -> None:
        super().save(**options)
        self.is_unsaved = False

    @property
    def kind_class(self) -> type[Kind[Any]]:
        return kinds[self.kind]

    @property
    def kind_label(self) -> str:
        return self.kind_class.label

    @property
    def is_fetched(self) -> bool:
        """Pipelines ask it for their data, where other inputs are brought theirs."""
        return self.direction == "input" and self.kind_class.request_model is not None

    @property
    def site(self) -> Site:
        endpoints = [(host, port) for host, port in self.private_endpoints]
        folder = settings.DATA_DIR / "connectors" / self.id
        return Site(folder, endpoints, _Notes(self), None if self.is_unsaved else self._renewing)

    def require_usable(self) -> None:
        if self.kind == "sqlite" and settings.STORAGE_URL:
            cause = "The built-in database is a file on one machine, and this installation's machines share no disk."
            raise HeadraceError("not_shared", cause, "Load into PostgreSQL or MySQL instead.")
        if (extra := self.kind_class.extra) and not _is_installed(extra[1]):
            fix = f'Run pip install "headrace[{extra[0]}]" where Headrace is installed, and restart it.'
            raise HeadraceError("extra_missing", f"This server has no client for {self.kind_label}.", fix)

    def open(self) -> Kind[Any]:
        self.require_usable()
        secrets = {path: value for path, value in unseal(self.sealed_secrets).items() if not path.startswith(SPENT)}
        config = self.kind_class.config_model.parse(merged(self.config, secrets))
        return self.kind_class(config, self.site)

    def test(self) -> None:
        self.open().test("input" if self.direction == "input" else "output")

    @contextmanager
    def _renewing(self) -> Iterator[dict[str, str]]:
        """By a lease, since a transaction would hold SQLite's one write lock while another server answers."""
        row = Connector.unscoped.filter(pk=self.pk)
        while not row.exclude(renewing_until__gt=timezone.now()).update(
            renewing_until=timezone.now() + _LONGEST_RENEWAL
        ):
            row.get()
            time.sleep(0.1)
        try:
            now = row.get()
            if now.config != self.config:
                raise HeadraceError("connector_changed", "The connector was changed meanwhile.", "Run it again.")
            secrets = dict(before := unseal(now.sealed_secrets))
            try:
                yield secrets
            finally:
                with transaction.atomic():
                    if latest := row.select_for_update(no_key=True).first():
                        row.update(sealed_secrets=with_renewal(latest.sealed_secrets, before, secrets))
        finally:
            row.update(renewing_until=None)


def with_renewal(sealed: str, before: dict[str, str], after: dict[str, str]) -> str:
    """What a person has entered or cleared meanwhile stays so."""
    secrets = unseal(sealed)
    renewed = {path: after[path] for path in before.keys() & after if secrets.get(path) == before[path] != after[path]}
    spent = {SPENT + path: after.get(SPENT + path, before[path]) for path in renewed}
    return seal(secrets | spent | renewed)


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False


class ApiDescription(models.Model):
    """An HTTP connector's OpenAPI document. It can be large, so it has a table of its own."""

    connector = models.OneToOneField(Connector, models.CASCADE, primary_key=True, related_name="api_description")
    title = models.CharField(max_length=200)
    document = models.TextField(help_text="As JSON, in the order in which it was written.")
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.title


class Note(models.Model):
    connector = models.ForeignKey(Connector, models.CASCADE, related_name="notes")
    key = models.CharField(max_length=500)
    value = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["connector", "key"], name="note_key")]

    def __str__(self) -> str:
        return self.key


class _Notes(MutableMapping[str, str]):
    def __init__(self, connector: Connector) -> None:
        self._id = connector.id
        self._rows = Note.objects.filter(connector=connector.id)

    def __getitem__(self, key: str) -> str:
        if (note := self._rows.filter(key=key).first()) is None:
            raise KeyError(key)
        return note.value

    def __setitem__(self, key: str, value: str) -> None:
        Note.objects.update_or_create(connector_id=self._id, key=key, defaults={"value": value})

    def __delitem__(self, key: str) -> None:
        if not self._rows.filter(key=key).delete()[0]:
            raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows.values_list("key", flat=True))

    def __len__(self) -> int:
        return self._rows.count()


@receiver(post_delete, sender=Connector)
def _remove_folder(instance: Connector, **_: Any) -> None:
    folder = instance.site.folder
    transaction.on_commit(lambda: shutil.rmtree(folder, ignore_errors=True))
