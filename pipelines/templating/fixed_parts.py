"""Whether a request and output options that are fixed ahead of a pipeline suit its kinds of connector.

The wizard does not show what is fixed, so a fault in it would stop a person who cannot correct it.
"""

from config.core.destinations import OUTPUT_VARIABLES
from config.core.errors import Invalid
from connectors.kinds.base import kinds
from pipelines.templating.enforcing import PipelineParts
from pipelines.variables import unknown_placeholders


def check_fixed_parts(parts: PipelineParts, input_kind: str | None, output_kind: str | None) -> None:
    """A kind is None where it is left to the wizard, and so are variables."""
    options = parts.destination.options if parts.destination else None
    for path, given, kind, model, built_in in (
        ("source", parts.source, input_kind, "request_model", ()),
        ("destination.options", options, output_kind, "output_model", OUTPUT_VARIABLES),
    ):
        if given is None or kind is None:
            continue
        if accepted := getattr(kinds[kind], model):
            parsed = accepted.parse(given, path).as_json()
            if parts.variables is not None and (faults := [*unknown_placeholders(parsed, parts.variables, built_in)]):
                raise Invalid(*faults).under(path)
        elif given:
            raise Invalid.at(path, f'A "{kind}" connector takes none of this.')
