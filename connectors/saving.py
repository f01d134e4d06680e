"""The one way in which connectors are saved and deleted."""

from typing import Annotated, Any

from django.db.models import RestrictedError
from pydantic import AfterValidator, Field, WithJsonSchema

from config.access.actors import Actor
from config.access.customers import owner_for, set_shared
from config.core import addresses
from config.core.errors import Conflict, HeadraceError, Invalid
from config.core.options import Name, Options
from config.core.words import quoted
from connectors.kinds.base import Direction, kinds
from connectors.models import Connector
from connectors.secrets import seal, unseal

_ANY_KIND = {"anyOf": [kind.config_model.model_json_schema() | {"title": name} for name, kind in kinds.items()]}


class ConnectorDocument(Options):
    name: Name = Field(title="Name")
    direction: Direction
    kind: Annotated[str, AfterValidator(kinds.known)] = Field(json_schema_extra={"enum": [*kinds]})
    config: Annotated[dict[str, Any], WithJsonSchema(_ANY_KIND)] = Field(
        {}, description="A secret that is left out stays as it is, unless the address changes. Null clears it."
    )
    customer_id: str | None = None
    shared: bool = Field(
        False, title="Shared", description="Every customer can load through it. Each row is stamped with its customer."
    )


def prepare_connector(actor: Actor, document: ConnectorDocument, connector: Connector | None = None) -> Connector:
    """The connector as it would be saved."""
    if document.direction not in kinds[document.kind].directions:
        raise Invalid.at("direction", f'A "{document.kind}" connector cannot be an {document.direction}.')
    customer = owner_for(actor, document.customer_id, connector)
    connector = connector or Connector(
        id=Connector.new_id(), customer=customer, kind=document.kind, direction=document.direction
    )
    if (connector.kind, connector.direction) != (document.kind, document.direction):
        raise Invalid.at("kind", "A connector's kind and direction cannot change. Create another one.")
    if document.shared and document.direction == "input":
        raise Invalid.at("shared", "Inputs cannot be shared: each belongs to the customer whose data it brings.")
    if document.shared != connector.shared and connector.pipelines.exists():
        raise Invalid.at(
            "shared", "This cannot change while pipelines use the connector, as their tables depend on it."
        )
    set_shared(actor, connector, document.shared)
    connector.name = document.name
    _configure(actor, connector, document.config)
    return connector


def save_connector(actor: Actor, document: ConnectorDocument, connector: Connector | None = None) -> Connector:
    connector = prepare_connector(actor, document, connector)
    connector.save()
    return connector


def delete_connector(connector: Connector) -> None:
    if users := list(connector.pipelines.values_list("name", flat=True)):
        raise Conflict(
            "in_use", f"The connector is used by {quoted(users)}.", "Change or delete those pipelines first."
        )
    try:
        connector.delete()
    except RestrictedError:
        raise Conflict(
            "in_use",
            "The connector's deliveries belong to the history of a pipeline that once used it.",
            "Keep the connector, or delete that pipeline first.",
        ) from None


def _configure(actor: Actor, connector: Connector, given: dict[str, Any]) -> None:
    kind = connector.kind_class
    parsed = kind.config_model.parse(given, "config")
    config = {name: value for name, value in parsed.as_json().items() if name not in kind.secret_fields()}
    secrets = {name: given[name] for name in kind.secret_fields() if name in given}
    moved = any(config.get(name) != connector.config.get(name) for name in kind.address_fields)
    if not moved and len(secrets) < len(kind.secret_fields()):
        secrets = unseal(connector.sealed_secrets) | secrets
    host = kind(parsed, connector.site).host
    if host and (actor.is_staff or config != connector.config):
        vouched = _vouches_for_private(actor, host)
        if vouched is not None or config != connector.config:
            connector.may_reach_private = bool(vouched)
    connector.config = config
    connector.sealed_secrets = seal({name: value for name, value in secrets.items() if value})


def _vouches_for_private(actor: Actor, host: str) -> bool | None:
    """None if the name does not resolve now, as it may by the time that it is used."""
    try:
        found = addresses.resolve(host)
    except HeadraceError:
        return None
    try:
        for address in found:
            addresses.check_address(host, address, allow_private=actor.is_staff)
    except HeadraceError as error:
        raise Invalid.at("config.host", str(error)) from None
    return any(map(addresses.is_private, found))
