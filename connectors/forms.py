from typing import Any

from config.access.actors import Actor
from config.web.forms import DocumentForm
from connectors.models import Connector
from connectors.saving import ConnectorDocument, prepare_connector


class ConnectorForm(DocumentForm):
    """`connector` is the one to edit, or an unsaved one that gives the kind, the direction and perhaps the customer."""

    def __init__(self, actor: Actor, connector: Connector, data: Any = None, **kwargs: Any) -> None:
        super().__init__(data, **kwargs)
        self._actor, self.connector = actor, connector
        self.add_options(ConnectorDocument, only=["name"])
        if not connector.customer_id:
            self.add_customer(actor)
        self.add_options(connector.kind_class.config_model, "config.")
        if connector.direction == "output" and actor.is_staff:
            self.add_options(ConnectorDocument, only=["shared"])
        self.show({"name": connector.name, "shared": connector.shared, "config": connector.config})
        if connector.sealed_secrets:
            for name in connector.kind_class.secret_fields():
                self.fields[
                    f"config.{name}"
                ].help_text = "Leave it empty to keep the stored one. A new address clears it."

    @property
    def can_test(self) -> bool:
        return bool(self.connector.kind_class.address_fields)

    def prepared(self) -> Connector:
        old = self.connector
        fixed = {"kind": old.kind, "direction": old.direction, "customerId": old.customer_id or None}
        fixed |= {"alias": old.alias, "pathPrefix": old.path_prefix}
        stored = Connector.objects.editable_by(self._actor).get(pk=old.pk) if old.pk else None
        return prepare_connector(self._actor, ConnectorDocument.parse(fixed | self.document()), stored)

    def save_or_test(self) -> Connector | None:
        """The saved connector. With the "test" button nothing is saved, and `works` tells the result."""
        self.works = False
        if self.is_valid():
            with self.reporting():
                connector = self.prepared()
                if "test" not in self.data:
                    connector.save()
                    return connector
                connector.test()
                self.works = True
        return None
