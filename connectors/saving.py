"""The one way in which connectors are saved and deleted."""

from contextlib import nullcontext, suppress
from functools import reduce
from operator import or_
from typing import Annotated, Any

from django.db import transaction
from django.db.models import RestrictedError
from pydantic import AfterValidator, Field, GetJsonSchemaHandler, GetPydanticSchema, TypeAdapter

from config.access.actors import Actor
from config.access.customers import owner_for, set_shared
from config.core import addresses
from config.core.errors import Conflict, HeadraceError, Invalid
from config.core.options import Name, Options
from config.core.words import quoted
from connectors.kinds.base import Direction, kinds
from connectors.models import SPENT, Connector, with_renewal
from connectors.nesting import flat, merged
from connectors.secrets import seal, unseal


def _describe_any_config(_: object, describe: GetJsonSchemaHandler) -> dict[str, Any]:
    """Only for the API's description: which of them applies depends on the kind."""
    any_config = reduce(or_, dict.fromkeys(kind.config_model for kind in kinds.values()))
    return describe(TypeAdapter[Any](any_config).core_schema)


class ConnectorDocument(Options):
    name: Name = Field(title="Name")
    direction: Direction
    kind: Annotated[str, AfterValidator(kinds.known)] = Field(json_schema_extra=lambda its: its.update(enum=[*kinds]))
    config: Annotated[dict[str, Any], GetPydanticSchema(get_pydantic_json_schema=_describe_any_config)] = Field(
        {}, description="A secret that is left out stays as it is, unless the address changes. Null clears it."
    )
    customer_id: str | None = None
    shared: bool = Field(
        False, title="Shared", description="Every customer can load through it. Each row is stamped with its customer."
    )
    alias: str = Field(
        "", title="Alias", pattern=r"^[A-Za-z0-9_.-]*$", max_length=100, description="Payloads can use it for the id."
    )
    path_prefix: str = Field(
        "",
        title="Path prefix",
        pattern=r"^[^\x00-\x1f]*$",
        max_length=200,
        description="In YAML, paths that start so, such as /Volumes/main, lead to this connector.",
    )


def prepare_connector(actor: Actor, document: ConnectorDocument, connector: Connector | None = None) -> Connector:
    """The connector as it would be saved."""
    if document.direction not in kinds[document.kind].directions:
        raise Invalid.at("direction", f'A "{document.kind}" connector cannot be an {document.direction}.')
    if kinds[document.kind].is_for_staff:
        actor.require_staff(f'set up a "{document.kind}" connector')
    customer = owner_for(actor, document.customer_id, connector)
    connector = connector or Connector(
        id=Connector.new_id(), customer=customer, kind=document.kind, direction=document.direction
    )
    if (connector.kind, connector.direction) != (document.kind, document.direction):
        raise Invalid.at("kind", "A connector's kind and direction cannot change. Create another one.")
    connector.require_usable()
    if document.shared and document.direction == "input":
        raise Invalid.at("shared", "Inputs cannot be shared: each belongs to the customer whose data it brings.")
    if document.shared != connector.shared and connector.pipelines.exists():
        raise Invalid.at(
            "shared", "This cannot change while pipelines use the connector, as their tables depend on it."
        )
    set_shared(actor, connector, document.shared)
    _name(actor, connector, document)
    _configure(actor, connector, document.config)
    return connector


def save_connector(actor: Actor, document: ConnectorDocument, connector: Connector | None = None) -> Connector:
    as_read = connector.sealed_secrets if connector else ""
    connector = prepare_connector(actor, document, connector)
    with transaction.atomic():
        # A worker may have stored a new refresh token since the connector was read.
        if row := Connector.unscoped.select_for_update(no_key=True).filter(pk=connector.pk).first():
            connector.renewing_until = row.renewing_until
            if row.sealed_secrets != as_read:
                renewal = unseal(as_read), unseal(row.sealed_secrets)
                connector.sealed_secrets = with_renewal(connector.sealed_secrets, *renewal)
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


def _name(actor: Actor, connector: Connector, document: ConnectorDocument) -> None:
    if (document.alias, document.path_prefix) != (connector.alias, connector.path_prefix):
        actor.require_staff("give a connector an alias or a path prefix")
    twin = connector.customer.connectors.exclude(pk=connector.pk).filter(alias=document.alias).first()
    if document.alias and twin:
        raise Invalid.at("alias", f'The connector "{twin}" has this alias.')
    connector.name, connector.alias, connector.path_prefix = document.name, document.alias, document.path_prefix


def _configure(actor: Actor, connector: Connector, given: dict[str, Any]) -> None:
    kind, paths = connector.kind_class, connector.kind_class.secret_fields()
    parsed = kind.config_model.parse(given, "config")
    config = merged(parsed.as_json(), dict.fromkeys(paths))
    moved = flat(config, kind.address_fields) != flat(connector.config, kind.address_fields)
    secrets = flat(given, paths) if moved else _with_stored(connector, flat(given, paths))
    if actor.is_staff or config != connector.config:
        kept = connector.private_endpoints if config == connector.config else []
        connector.private_endpoints = [
            [host.lower(), port]
            for host, port in kind(parsed, connector.site).endpoints
            if _is_vouched_for(actor, host, was=[host.lower(), port] in kept)
        ]
    connector.is_unsaved = connector._state.adding or config != connector.config or any(flat(given, paths).values())
    connector.config = config
    # Those of another way of signing in, say, have no place in the config any more.
    places = flat(parsed.model_dump(mode="json"), paths)
    connector.sealed_secrets = seal(
        {path: value for path, value in secrets.items() if value and path.removeprefix(SPENT) in places}
    )


def _with_stored(connector: Connector, entered: dict[str, Any]) -> dict[str, Any]:
    """A file that is deployed again still holds the first refresh token, which must not replace its successor."""
    stored = {}
    # Entering them all is the way out when they can no longer be read.
    with suppress(HeadraceError) if len(entered) == len(connector.kind_class.secret_fields()) else nullcontext():
        stored = unseal(connector.sealed_secrets)
    new = {path: value for path, value in entered.items() if not value or value != stored.get(SPENT + path)}
    return stored | {SPENT + path: None for path in new} | new


def _is_vouched_for(actor: Actor, host: str, was: bool) -> bool:
    try:
        found = addresses.resolve(host)
    except HeadraceError:
        return was  # It may resolve again by the time that it is used.
    try:
        for address in found:
            addresses.check_address(host, address, allow_private=actor.is_staff)
    except HeadraceError as error:
        raise Invalid.at("config.host", str(error)) from None
    return any(map(addresses.is_private, found))
