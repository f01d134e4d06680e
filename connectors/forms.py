from contextlib import suppress
from typing import Any

from django import forms

from config.access.actors import Actor
from config.access.models import DEFAULT_CUSTOMER
from config.core.errors import HeadraceError
from config.web.fields import SecretField
from config.web.forms import SettingsForm
from connectors.kinds.base import Kind
from connectors.kinds.push import Push
from connectors.kinds.stores.ssh import UnknownHostKey
from connectors.models import Connector
from connectors.nesting import merged
from connectors.saving import ConnectorDocument, prepare_connector
from connectors.secrets import unseal

_FORGET = "forget."


class ConnectorForm(SettingsForm):
    """`connector` is the one to edit, or an unsaved one that gives the kind, the direction and perhaps the customer."""

    def __init__(
        self, actor: Actor, connector: Connector, data: Any = None, *, only_config: bool = False, **options: Any
    ) -> None:
        super().__init__(data, **options)
        self._actor, self.connector = actor, connector
        if not only_config:
            self.add_options(ConnectorDocument, only=["name"])
            if not connector.customer_id:
                self.add_customer(actor)
        self.obstacle = ""
        """Why this installation cannot use the kind, which is said before anything is typed."""
        try:
            connector.require_usable()
        except HeadraceError as error:
            self.obstacle = str(error)
        else:
            self._add_config()
        if actor.is_staff and not only_config:
            can_share = connector.direction == "output" and connector.customer_id in (None, "", DEFAULT_CUSTOMER)
            self.add_options(ConnectorDocument, only=["shared"] if can_share else [])
            for name in self.add_options(ConnectorDocument, only=["alias", "path_prefix"]):
                self.hints[name] = {"advanced": True}
        self.show(self._stored | {"config": connector.config})

    @property
    def _stored(self) -> dict[str, Any]:
        own = self.connector
        return {"name": own.name, "shared": own.shared, "alias": own.alias, "pathPrefix": own.path_prefix}

    def _add_config(self) -> None:
        direction, stored = self.connector.direction, dict[str, str]()
        with suppress(HeadraceError):  # Secrets that cannot be read can still be entered again.
            stored = unseal(self.connector.sealed_secrets)
        for name in self.add_options(self.connector.kind_class.config_model, "config."):
            field = self.fields.pop(name)
            if self.hints[name].get("direction", direction) != direction:
                continue
            self.fields[name] = field
            if isinstance(field, SecretField):
                # htmx cannot find an id that has a dot.
                field.widget.attrs["id"] = f"id-{self.add_prefix(name)}".replace(".", "-")
                if self.is_bound:  # The server never sends it back, so the page keeps it.
                    field.widget.attrs["hx-preserve"] = "true"
                if self.connector.kind_class is Push:
                    self.hints[name] |= {"generated": True}
                    field.required = not self.connector.pk  # Without one, it would refuse every push.
                if self.path_of(name).removeprefix("config.") in stored:
                    self._offer_to_forget(name, field)

    def _offer_to_forget(self, name: str, field: forms.Field) -> None:
        field.widget.attrs["placeholder"] = "Stored"
        field.help_text = "Leave it empty to keep the stored one."
        if self.connector.kind_class.address_fields:
            field.help_text += " A new address clears it."
        self.fields[_FORGET + name] = forms.BooleanField(
            label=f"Remove what is stored as “{field.label}”", required=False
        )
        self.conditions[_FORGET + name] = self.conditions.get(name, {})
        self.hints[_FORGET + name] = {"advanced": True}

    @property
    def groups(self) -> list[dict[str, Any]]:
        about = ("name", "customerId", "shared")
        return [self.group(*about), self.group(*(name for name in self.fields if name not in about))]

    @property
    def kind_description(self) -> str:
        return self.connector.kind_class.description

    @property
    def host_key_field(self) -> str:
        return self.add_prefix("config.hostKey")

    @property
    def can_test(self) -> bool:
        kind = self.connector.kind_class
        return kind.test is not Kind.test and bool(kind.config_model.model_fields) and not self.obstacle

    def prepared(self) -> Connector:
        old, given = self.connector, self.document()
        given.pop(_FORGET.rstrip("."), None)
        unshown = {name: value for name, value in self._stored.items() if name not in self.fields}
        config = self._unshown_config() | given.pop("config", {})
        for name in self.fields:
            if self.cleaned_data.get(_FORGET + name) and not self.cleaned_data[name]:
                config = merged(config, {self.path_of(name).removeprefix("config."): ""})
        fixed = {"kind": old.kind, "direction": old.direction, "customerId": old.customer_id or None, "config": config}
        stored = Connector.objects.editable_by(self._actor).get(pk=old.pk) if old.pk else None
        return prepare_connector(self._actor, ConnectorDocument.parse(unshown | fixed | given), stored)

    def _unshown_config(self) -> dict[str, Any]:
        shown = {name.split(".")[1] for name in self.fields if name.startswith("config.")}
        return {name: value for name, value in self.connector.config.items() if name not in shown}

    def save_or_test(self) -> Connector | None:
        """The saved connector. With the "test" button nothing is saved, and `works` tells the result."""
        self.works, self.host_key = False, ""
        if self.is_valid():
            with self.reporting():
                connector = self.prepared()
                if "test" not in self.data:
                    connector.save()
                    return connector
                try:
                    connector.test()
                except UnknownHostKey as error:
                    self.host_key = error.fingerprint
                    raise
                self.works = True
        return None
