"""Any pipeline as a YAML file. Connectors stand in it by name alone, so it holds no secret."""

import re
from typing import Any

from connectors.models import Connector
from pipelines.dialects.yaml.actions.own_steps import PREFIX
from pipelines.dialects.yaml.document import YamlPipeline, settings_of
from pipelines.dialects.yaml.filling import CREDENTIAL
from pipelines.dialects.yaml.outline import REFERENCE
from pipelines.dialects.yaml.text import PLACEHOLDER, YamlText, dumped
from pipelines.engine.definition import StepSpec
from pipelines.models import Pipeline

# Text that only looks like a placeholder or a reference is written with these, which are filled in one pass.
_LITERALS = {"OPEN_BRACES": "{{", "OPEN_BRACKETS": "(("}


def exported(pipeline: Pipeline) -> str:
    version = pipeline.version
    if version.dialect == YamlPipeline.dialect:
        return _as_written(YamlPipeline.parse(version.document))
    settings = settings_of({"scheduleConfig": pipeline.schedule} | version.document)
    settings |= {"pinned_formats": pipeline.pinned_formats} if pipeline.pinned_formats else {}
    specs, connectors = version.parsed_definition.steps, _names_of_connectors(pipeline)
    names: dict[str, str] = {}
    for spec in specs:
        name = " ".join(re.sub(r"[\[\](){}\x00-\x1f\x7f-\x9f]", " ", spec.name).split())[:180].strip()
        names[spec.name] = f"{name} #{len(names) + 1}" if not name or name in names.values() else name
    steps = {
        names[spec.name]: _step(spec, specs[place - 1].name if place else None, names, connectors)
        for place, spec in enumerate(specs)
    }
    env = {name: text for name, text in _LITERALS.items() if f"{{{{env:{name}}}}}" in str(steps)}
    return dumped(settings | ({"env": env} if env else {}) | {"steps": steps})


def for_editing(pipeline: Pipeline) -> tuple[str, dict[str, str]]:
    """The text and its env values. Apart, they leave a file its comments."""
    if pipeline.version.dialect != YamlPipeline.dialect:
        return exported(pipeline), {}
    document = YamlPipeline.parse(pipeline.version.document)
    return _as_written(document.model_copy(update={"env": {}})), document.env


def _as_written(document: YamlPipeline) -> str:
    """With its comments, unless something was given or changed beside the text."""
    in_text = YamlPipeline.of(document.text, {}).settings
    if not document.env and document.settings == in_text:
        return document.text
    data = {key: value for key, value in YamlText(document.text).data.items() if key not in in_text | document.settings}
    env = (data.pop("env", None) or {}) | document.env
    return dumped(document.settings | ({"env": env} if env else {}) | data)


def _names_of_connectors(pipeline: Pipeline) -> dict[str, str]:
    """A name holds in another installation too. Where it is not the only one, the id stands in."""
    usable, read = Connector.objects.visible_to(pipeline.customer.as_actor), pipeline.version.reads.values()

    def is_unique(connector: Connector) -> bool:
        directions = {connector.direction, *("input" for each in read if each.connector == connector.id)}
        return usable.filter(name=connector.name, direction__in=directions).count() == 1

    return {each.id: each.name if is_unique(each) else each.id for each in pipeline.connectors.all()}


def _step(spec: StepSpec, above: str | None, names: dict[str, str], connectors: dict[str, str]) -> dict[str, Any]:
    options = spec.options.model_dump(mode="json", exclude_defaults=True)
    if spec.options.model_validate(options) != spec.options:
        options = spec.options.model_dump(mode="json")
    if "connector" in options:
        options["connector"] = connectors.get(options["connector"], options["connector"])
    options = _literal(options)
    parts = map((options.get("request") or options.get("options") or {}).get, ("headers", "parameters", "form", "body"))
    for pairs in (part for part in parts if isinstance(part, dict)):
        pairs |= {name: f"{{{{connector:{name}}}}}" for name in pairs if CREDENTIAL.fullmatch(name)}
    if others := spec.inputs[1:]:
        options["other_inputs"] = [f"((step:{names[name]}))" for name in others]
    step: dict[str, Any] = {"action": PREFIX + spec.type.upper()}
    if spec.inputs and spec.inputs[0] != above:
        step["context"] = names[spec.inputs[0]]
    return step | ({"options": options} if options else {})


def _literal(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_literal, value))
    if not isinstance(value, str):
        return value
    text = PLACEHOLDER.sub(lambda found: "{{env:OPEN_BRACES}}" + found[0][2:], value)
    return text.replace("((", "{{env:OPEN_BRACKETS}}", 1) if REFERENCE.fullmatch(text.strip()) else text
