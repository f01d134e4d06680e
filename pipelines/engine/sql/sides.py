"""`left.name` and `right.name`: what a join's columns were called in its inputs."""

from dataclasses import dataclass

from pipelines.engine.schema import Field, Schema


@dataclass(frozen=True)
class _Joined(Field):
    aliases: tuple[str, ...] = ()


def known_as(field: Field, *aliases: str) -> Field:
    return _Joined(field.storage, field.origins, field.partner, field.may_nest, aliases)


def by_alias(schema: Schema) -> dict[str, str]:
    """A column goes before its later copies."""
    joined = ((name, field) for name, field in reversed(schema.items()) if isinstance(field, _Joined))
    return {alias: name for name, field in joined for alias in field.aliases}
