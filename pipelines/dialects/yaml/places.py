"""Where a file's paths, tables and addresses lead: to connectors of the pipeline's customer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from config.core.errors import HeadraceError, Invalid
from config.core.registry import unknown_name
from connectors.formats.base import Stack
from connectors.kinds.fetches import Arrival
from connectors.kinds.stores.taking import FileRequest
from connectors.models import Connector
from pipelines.dialects.base import DEFAULT_CUSTOMER_COLUMN, Resolver
from pipelines.dialects.yaml.text import MOST_CHARACTERS
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.steps.ask_api import AskApiOptions
from pipelines.engine.steps.read import ReadOptions
from pipelines.fetching.asking import asking

_PART = r"(`[^`]+`|[^.`]+)"
_TABLE = re.compile(rf"(`[^`]+`|[^`]+)\.{_PART}\.{_PART}")


@dataclass(frozen=True)
class Files:
    connector: str
    request: dict[str, Any] | None
    folder: str
    """What the names of the files are below."""


class Places:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self._usable = list(Connector.objects.visible_to(resolver.customer.as_actor).order_by("shared", "created_at"))

    def named(self, name: str, direction: str, path: str) -> Connector:
        """By its name, alias or id. The customer's own go before the shared ones."""
        usable = [each for each in self._usable if each.direction == direction]
        if direction == "input" and all(name not in (each.id, each.alias, each.name) for each in usable):
            # The customer's own database can be read through the connector that writes to it.
            usable += [each for each in self._usable if each.direction == "output" and _can_be_read(each)]
        found = [each for each in usable if name in (each.id, each.alias)][:1]
        found = found or [each for each in usable if each.name == name]
        found = found or [each for each in usable if each.name.casefold() == name.casefold()]
        if not found:
            names = [each.name for each in usable]
            lacking = f'There is no {direction} connector "{name}". Create one of that name.'
            raise Invalid.at(path, unknown_name(f"{direction} connector", name, names) if names else lacking)
        return self._the_one(found, f'are named "{name}"', path)

    def table(self, identifier: str, direction: str, path: str) -> tuple[Connector, str, str]:
        if not (parts := _TABLE.fullmatch(identifier.strip())):
            raise Invalid.at(path, "Name a table like this: connector.schema.table.")
        name, schema, table = (part.strip("`") for part in parts.groups())
        connector = self.named(name, direction, path)
        model = connector.kind_class.request_model
        is_database = (
            not connector.kind_class.output_model
            if direction == "output"
            else model and "table_name" in model.model_fields
        )
        if not is_database:
            raise Invalid.at(path, f'The connector "{connector}" has no tables to name here.')
        return connector, schema, table

    def mapped(self, location: str, direction: str, path: str) -> tuple[Connector, str] | None:
        """The connector with the longest path prefix that fits, and the rest of the path."""
        prefixes = [(each.path_prefix.rstrip("/") + "/", each) for each in self._usable if each.path_prefix]
        fitting = [
            (prefix, each)
            for prefix, each in prefixes
            if each.direction == direction and f"{location}/".startswith(prefix)
        ]
        if not fitting:
            return None
        longest = max((prefix for prefix, _ in fitting), key=len)
        found = [each for prefix, each in fitting if prefix == longest]
        return self._the_one(found, f'have the path prefix "{longest}"', path), location[len(longest) :]

    def files(self, location: str, stack: Stack, is_deep: bool, path: str) -> Files:
        connector, rest = self._required(location, "input", path)
        if not connector.is_fetched:
            return Files(connector.id, None, location)
        if connector.kind_class.request_model is not FileRequest:
            raise Invalid.at(path, f'The connector "{connector}" has no files.')
        request = {"path": f"{rest}/**" if is_deep else rest, "combine": True}
        return Files(connector.id, self.request(connector, request, path), connector.path_prefix)

    def text_of(self, location: str, path: str) -> str:
        connector, rest = self._required(location, "input", path)
        if connector.kind_class.request_model is not FileRequest:
            raise Invalid.at(path, f'The connector "{connector}" has no files.')
        try:
            with asking(connector, self.request(connector, {"path": rest}, path), sample_rows=1) as results:
                file = next(result for result in results if isinstance(result, Arrival))
                with file.path.open(encoding="utf-8", errors="replace") as stream:
                    return stream.read(MOST_CHARACTERS + 1)
        except HeadraceError as error:
            raise Invalid.at(path, str(error)) from None

    def file_output(self, location: str, path: str) -> tuple[Connector, str]:
        return self._required(location, "output", path)

    def api(self, url: str, config: dict[str, Any] | None, needs_sign_in: bool, path: str) -> tuple[Connector, str]:
        """`config` is a whole connector's, where the file and its secrets give all that it takes."""
        apis = [each for each in self._usable if (each.kind, each.direction) == ("http", "input")]
        bases = [
            (each.config["baseUrl"].rstrip("/"), each) for each in apis if each.config.get("auth") or not needs_sign_in
        ]
        if not (fitting := [(base, each) for base, each in bases if f"{url}/".startswith((f"{base}/", f"{base}?"))]):
            kind = "that signs in and " if needs_sign_in else ""
            raise Invalid.at(path, f"There is no http input connector {kind}whose base address leads here. Create one.")
        longest = max((base for base, _ in fitting), key=len)
        found = [each for base, each in fitting if base == longest]
        return self._the_one(found, "have this base address", path), url[len(longest) :]

    def request(self, connector: Connector, given: dict[str, Any] | None, path: str) -> dict[str, Any] | None:
        return self.resolver.request(connector, given, path)

    def read(self, options: ReadOptions | AskApiOptions) -> ReadOptions | AskApiOptions:
        connector = self.named(options.connector, "input", "connector")
        request = self.request(connector, options.request, "request")
        return options.model_copy(update={"connector": connector.id, "request": request})

    def load(self, connector: Connector, given: dict[str, Any]) -> LoadOptions:
        """Every write passes through here, and so through the rules for shared connectors."""
        if connector.shared and not self.resolver.actor.is_staff:
            raise Invalid.at("", "On a shared output connector, only staff choose the table and the mode.")
        options = LoadOptions.parse(given | {"connector": connector.id})
        if options.customer_column and not connector.shared:
            raise Invalid.at("customerColumn", "This applies only to a shared output connector.")
        settled = {
            "customer_column": (options.customer_column or DEFAULT_CUSTOMER_COLUMN) if connector.shared else None,
            "options": self.resolver.output_options(connector, options.options, "options"),
        }
        return options.within(connector.kind_class.modes).model_copy(update=settled)

    def _required(self, location: str, direction: str, path: str) -> tuple[Connector, str]:
        if found := self.mapped(location, direction, path):
            return found
        fix = f"Have staff give an {direction} connector a path prefix that this path starts with."
        raise Invalid.at(path, f"A stored pipeline reaches files only through connectors. {fix}")

    def _the_one(self, connectors: Iterable[Connector], alike: str, path: str) -> Connector:
        first, *others = connectors
        if any(other.shared == first.shared for other in others):
            raise Invalid.at(path, f"Several connectors {alike}. Make them differ, or name one by its id.")
        return self.resolver.connector(first.id, first.direction, path)


def _can_be_read(output: Connector) -> bool:
    return not output.shared and bool(output.kind_class.request_model) and not output.kind_class.output_model
