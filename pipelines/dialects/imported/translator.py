"""An import payload as a definition. Every fault is collected, so that it can be mended in one go."""

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.utils import timezone

from config.core.errors import Fault, Faults, Invalid
from config.core.options import Options
from config.core.registry import unknown_name
from connectors.models import Connector
from pipelines.dialects.base import Resolver, Translation
from pipelines.dialects.imported import parts
from pipelines.dialects.imported.destinations import load_of
from pipelines.dialects.imported.rules import QUALITY_RULES, TRANSFORM_RULES, VALIDATE_RULES, Rule, Translator
from pipelines.dialects.imported.sources import read_of, types_of
from pipelines.engine.definition import Definition, StepSpec
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.reconcile import ReconcileOptions
from pipelines.schedules import Schedule

if TYPE_CHECKING:
    from pipelines.dialects.import_json import ImportPayload

_SOURCE_FIELDS = {"type", *(field.alias for field in parts.SourceConfig.model_fields.values())}


class _AlreadyTold(Invalid):
    """A step rests on a part of the payload whose fault is known, so it adds none."""


class PayloadTranslator:
    def __init__(self, payload: "ImportPayload", resolver: Resolver) -> None:
        self._payload, self._resolver = payload, resolver
        self._steps: list[StepSpec] = []
        self._faults = Faults()
        self._input: Connector | None = None
        self._output: Connector | None = None
        self._origins: dict[str, str] = {}
        """By mapped field, its path in the source."""

    def translation(self) -> Translation:
        payload, schedule = self._payload, None
        self._connect()
        with self._faults.at("schedule"):
            schedule = self._schedule()
        if self._input and not payload.starts_with_source:
            self._name, self._earlier = f"Extract {self._input}", list[str]()
            with self._faults.at("source.config"):
                self._source({})
        for index, step in enumerate(payload.steps):
            known = parts.OWN_STEPS if step.type.startswith("headrace") else parts.STEP_LABELS
            if step.type not in known:
                self._faults.append(Fault(f"steps[{index}].type", unknown_name("step type", step.type, list(known))))
                continue
            self._path, self._name = f"steps[{index}].config", f"{index + 1}. {step.title}"
            self._earlier = [earlier.type for earlier in payload.steps[:index]]
            with self._faults.at(self._path):
                self._own(step) if step.type in parts.OWN_STEPS else getattr(self, f"_{step.type}")(step.config)
        if all(step.type != "load" for step in payload.steps):
            self._faults.append(Fault("steps", 'A pipeline needs a "load" step.'))
        if self._faults:
            raise Invalid(*self._faults)
        definition = Definition.parse({"steps": self._steps, "errorThreshold": payload.error_threshold}, "steps")
        load = [load for load in definition.options_of(LoadOptions).values() if not load.is_stage][-1]
        assert self._input
        output = self._resolver.connectors[load.connector]
        return Translation(payload.repaired(definition), payload.as_written(), self._input, output, schedule)

    def _add(
        self, type: str, options: Options | dict[str, Any], suffix: str = "", inputs: list[str] | None = None
    ) -> None:
        inputs = [step.name for step in self._steps[-1:]] if inputs is None else inputs
        spec = {"name": self._name + suffix, "type": type, "inputs": inputs, "options": options}
        self._steps.append(StepSpec.model_validate(spec))

    def _connect(self) -> None:
        source, destination = self._payload.source, self._payload.destination
        with self._faults.at("source"):
            if source:
                self._input = self._source_connector(source.connection_id, source.type, "type")
            elif not self._payload.starts_with_source:
                raise Invalid.at("", "This is required.")
        with self._faults.at("destination"):
            if destination:
                self._output = self._resolver.connector(destination.connection_id, "output", "connectionId")

    def _schedule(self) -> Schedule | None:
        payload, resolver = self._payload, self._resolver
        schedule = payload.schedule.as_schedule(resolver.customer.timezone) if payload.schedule else None
        is_new = payload.as_written().get("schedule") != resolver.previous.get("schedule")
        if schedule and is_new and schedule.first_run(timezone.now()) is None:
            raise Invalid.at("startDate", "This is in the past, so the pipeline would never run.")
        return schedule

    def _source_connector(self, id: str, type: str | None, type_path: str) -> Connector:
        connector = self._resolver.connector(id, "input", "connectionId")
        if type and type not in (types := types_of(connector)):
            raise Invalid.at(
                type_path, f'"{connector}" is a {connector.kind_label} connector, so this is "{types[0]}".'
            )
        return connector

    def _the_only(self, direction: str, fits: Callable[[Connector], bool]) -> str:
        """For the payloads that name no connection, but only its type."""
        found = [each for each in self._resolver.customer.connectors.filter(direction=direction) if fits(each)]
        if len(found) != 1:
            raise Invalid.at("connectionId", f"This is required, as {len(found)} of the customer's connectors fit.")
        return found[0].id

    def _source(self, config: dict[str, Any]) -> None:
        own = parts.SourceConfig.parse({name: config[name] for name in config if name in _SOURCE_FIELDS})
        asked, top = {name: config[name] for name in config if name not in _SOURCE_FIELDS}, self._payload.source
        if top and not self._input:
            raise _AlreadyTold
        id = own.connection_id or (self._input.id if self._input else None)
        id = id or self._the_only("input", lambda connector: own.conn_type in types_of(connector))
        connector = self._source_connector(id, own.conn_type, "connType")
        if top and connector == self._input:
            replaced = {"tableName", "query"} if asked.keys() & {"tableName", "query"} else set()
            asked = {name: value for name, value in (top.config or {}).items() if name not in replaced} | asked
        if not self._earlier and not self._steps:
            if own.join_on or own.join_type:
                raise Invalid.at("joinOn", "The first source has nothing to be joined to.")
            self._input = connector
            return self._add("read", read_of(self._resolver, connector, asked))
        if own.join_type and not own.join_on:
            raise Invalid.at("joinOn", "A join needs this.")
        if "cursorColumn" not in config:
            asked.pop("cursorColumn", None)
        if not own.join_on:
            return self._combine(connector, asked, "union", {})
        pairs = own.join_on.items() if isinstance(own.join_on, dict) else zip(own.join_on, own.join_on, strict=True)
        keys = [{"left": left, "right": right} for left, right in pairs]
        return self._combine(connector, asked, "join_tables", {"keys": keys, "how": own.join_type or "left"})

    def _combine(self, connector: Connector, asked: dict[str, Any], type: str, options: dict[str, Any]) -> None:
        self._refuse_after_writes()
        read = read_of(self._resolver, connector, asked)
        if "cursorColumn" in asked:
            raise Invalid.at("cursorColumn", "Only the first source has a cursor. The others are read whole.")
        if not self._steps:
            raise _AlreadyTold
        if type == "union" and read == self._steps[0].options:
            raise Invalid.at("", "This reads the same as the first source, so every row would come twice.")
        so_far = self._steps[-1].name
        self._add("read", read, ", read", inputs=[])
        self._add(type, options, inputs=[so_far, self._steps[-1].name])

    def _db_lookup(self, config: dict[str, Any]) -> None:
        lookup = parts.LookupConfig.parse(config)
        connector = self._resolver.readable(lookup.connection_id, "connectionId")
        if types_of(connector) != ("database",):
            raise Invalid.at("connectionId", f'"{connector}" is no PostgreSQL or MySQL connector.')
        asked: dict[str, Any] = {"schemaName": lookup.schema_name, "tableName": lookup.table_name}
        options: dict[str, Any] = {"keys": [{"left": lookup.source_field, "right": lookup.lookup_field}]}
        if fields := [name for name in lookup.select_fields if name != "*"]:
            asked["columns"] = list(dict.fromkeys([lookup.lookup_field, *fields]))
            options["fields"] = {
                name: name for name in fields if not name == lookup.lookup_field == lookup.source_field
            }
        self._combine(connector, asked, "look_up", options)

    def _transform(self, config: dict[str, Any]) -> None:
        transform = parts.TransformConfig.parse(config)
        targets = [mapping.target for mapping in transform.field_mappings]
        for index, target in enumerate(targets):
            if target in targets[:index]:
                path = f"{self._path}.fieldMappings[{index}].target"
                self._faults.append(Fault(path, f'Two fields are mapped onto "{target}".'))
        if mappings := transform.field_mappings:
            self._add("map", {"mappings": [mapping.as_json() for mapping in mappings], "keepUnmapped": True})
            renamed = {mapping.target: self._origins.get(mapping.source, mapping.source) for mapping in mappings}
            gone = {mapping.source for mapping in mappings}
            self._origins = {name: path for name, path in self._origins.items() if name not in gone} | renamed
        self._rules(transform, TRANSFORM_RULES)

    def _validate(self, config: dict[str, Any]) -> None:
        self._rules(parts.RulesConfig.parse(config), VALIDATE_RULES)

    def _quality(self, config: dict[str, Any]) -> None:
        self._rules(parts.RulesConfig.parse(config), QUALITY_RULES)

    def _rules(self, config: parts.RulesConfig, known: dict[str, Translator]) -> None:
        for index, given in enumerate(config.rules):
            with self._faults.at(f"{self._path}.rules[{index}]"):
                rule = Rule.parse(given)
                type, options = rule.translate(known)
                only_observes = type == "completeness" or (
                    isinstance(options, dict) and options.get("level") == "warning"
                )
                if self._is_after_writes() and not only_observes:
                    raise Invalid.at("rule", "After the last load, this could not keep a row out. Move it before.")
                self._add(type, options, f", rule {index + 1} ({rule.rule} {rule.field})")

    def _own(self, step: parts.ImportStep) -> None:
        self._refuse_after_writes()
        type = parts.OWN_STEPS[step.type]
        self._add(type, steps[type].options_model.parse(step.config))

    def _refuse_after_writes(self) -> None:
        if self._is_after_writes():
            raise Invalid.at("", "After the last load, this would change nothing. Move it before.")

    def _is_after_writes(self) -> bool:
        later = self._payload.steps[len(self._earlier) :]
        return "load" in self._earlier and all(step.type not in ("load", "stage") for step in later)

    def _stage(self, config: dict[str, Any]) -> None:
        self._write(parts.StageConfig.parse(config))

    def _load(self, config: dict[str, Any]) -> None:
        self._write(parts.LoadConfig.parse(config))

    def _write(self, place: parts.StageConfig | parts.LoadConfig) -> None:
        schema = self._payload.destination.schema_name if self._payload.destination else None
        self._add("load", load_of(self._resolver, self._output_of(place), place, schema))

    def _output_of(self, place: parts.StageConfig | parts.LoadConfig) -> Connector:
        if self._output and not place.connection_id:
            return self._output
        if self._payload.destination and not place.connection_id:
            raise _AlreadyTold
        if not place.connection_id and (self._payload.source or not place.vendor):
            self._faults += [] if (fault := Fault("destination", "This is required.")) in self._faults else [fault]
            raise _AlreadyTold
        id = place.connection_id or self._the_only("output", lambda each: each.kind == str(place.vendor).lower())
        return self._resolver.connector(id, "output", "connectionId")

    def _reconcile(self, config: dict[str, Any]) -> None:
        reconcile = parts.ReconcileConfig.parse(config)
        if "load" not in self._earlier:
            raise Invalid.at("", 'There is nothing to reconcile before a "load" step.')
        self._add("reconcile", reconcile.model_dump(include=set(ReconcileOptions.model_fields)))
        screens = defaultdict(list)
        for field, path in self._origins.items():
            if group := path.rpartition(".")[0].partition(".")[0].strip():
                screens[group[:200]].append(field)
        if reconcile.screen_map_enabled and (screens or reconcile.mapping_source == "custom"):
            self._add("screens", {} if reconcile.mapping_source == "custom" else {"screens": screens}, ", screens")
