"""For `run_pipeline`: where no connector is mapped, a path is one on the server, and an address is called as it is."""

import glob
from dataclasses import replace
from pathlib import Path
from typing import Any

from config.core.errors import Invalid
from connectors.formats.base import Stack
from connectors.kinds.base import Direction, Kind
from connectors.models import Connector
from connectors.saving import ConnectorDocument, prepare_connector
from pipelines.dialects.base import Resolver
from pipelines.dialects.yaml.places import Files, Places
from pipelines.dialects.yaml.text import MOST_CHARACTERS


class ServerPlaces(Places):
    def __init__(self, resolver: Resolver) -> None:
        super().__init__(resolver)
        self.local_files: dict[str, dict[str, Path]] = {}
        """By what a read step has for its connector."""
        self._unsaved: dict[str, Connector] = {}

    def opened(self, id: str) -> Kind[Any]:
        if id not in self._unsaved:
            return self.resolver.connectors[id].open()
        kind = self._unsaved[id].open()
        kind.site = replace(kind.site, notes={})
        return kind

    def files(self, location: str, stack: Stack, is_deep: bool, path: str) -> Files:
        if self.mapped(location, "input", path):
            return super().files(location, stack, is_deep, path)
        place = Path(location).absolute()
        matches = [place] if place.exists() else [Path(each) for each in glob.glob(str(place), recursive=True)]  # noqa: PTH207
        folder = (
            place
            if place.is_dir()
            else next(each for each in place.parents if not glob.has_magic(str(each)) or each.exists())
        )
        found = {
            str(file.relative_to(folder)): file
            for match in matches
            for file in (match.glob("**/*" if is_deep else "*") if match.is_dir() else [match])
            if file == place or (stack.takes(file.name) and _is_data(file, folder))
        }
        if not found:
            kind = f".{stack.extension} " if stack.extension else ""
            raise Invalid.at(path, f'There is no {kind}file with anything in it at "{location}".')
        self.local_files[id := f"server {len(self.local_files)}"] = dict(sorted(found.items()))
        return Files(id, None, str(folder))

    def text_of(self, location: str, path: str) -> str:
        if self.mapped(location, "input", path):
            return super().text_of(location, path)
        try:
            with Path(location).open(encoding="utf-8", errors="replace") as file:
                return file.read(MOST_CHARACTERS + 1)
        except OSError as error:
            raise Invalid.at(path, f'"{location}" cannot be read: {error.strerror}.') from None

    def file_output(self, location: str, path: str) -> tuple[Connector, str]:
        if found := self.mapped(location, "output", path):
            return found
        place = Path(location).absolute()
        root = next(folder for folder in place.parents if folder.is_dir())
        return self._connector("output", "folder", {"root": str(root)}, path), str(place.relative_to(root))

    def api(self, url: str, config: dict[str, Any] | None, needs_sign_in: bool, path: str) -> tuple[Connector, str]:
        if config is None or not needs_sign_in:
            try:
                return super().api(url, config, needs_sign_in, path)
            except Invalid as error:
                if config is None:
                    raise Invalid.at(path, f"{error.faults[0].message} Or give the secrets with --secrets.") from None
        return self._connector("input", "http", config, path), url.removeprefix(config["baseUrl"])

    def _connector(self, direction: Direction, kind: str, config: dict[str, Any], path: str) -> Connector:
        document = {"name": kind, "direction": direction, "kind": kind, "config": config}
        try:
            connector = prepare_connector(self.resolver.actor, ConnectorDocument.parse(document))
        except Invalid as error:
            raise Invalid.at(path, " ".join(fault.message for fault in error.faults)) from None
        self._unsaved[connector.id] = connector
        return connector


def _is_data(file: Path, folder: Path) -> bool:
    """As for Spark, names that begin with a dot or an underscore are not."""
    is_hidden = any(part.startswith((".", "_", "~$")) for part in file.relative_to(folder).parts)
    return not is_hidden and file.is_file() and file.stat().st_size > 0
