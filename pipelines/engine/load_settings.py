"""How rows go into a destination: what a person may choose, and what a load step is told."""

from collections.abc import Collection
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from config.core.destinations import KEYED_MODES, Identifier, Mode, TableName
from config.core.errors import Invalid
from config.core.options import Options, path_of
from config.core.storage_types import Storage
from config.core.words import quoted

DEFAULT_MARK_COLUMN = "removed_at"


class ColumnValue(Options):
    """What goes into a column of the table that the delivery does not fill."""

    column: Identifier = Field(title="Column")
    kind: Literal["constant", "now", "uuid"] = Field("constant", title="Gets")
    value: str | bool | int | None = Field(
        None, title="Constant", description="Write numbers like 12.5 and dates like 2024-03-01."
    )
    when: Literal["insert", "write"] = Field(
        "insert", title="When", description="Only when a row is inserted, or also whenever it changes."
    )

    @model_validator(mode="after")
    def _only_a_constant_has_a_value(self) -> Self:
        if (self.kind == "constant") != (self.value is not None):
            raise ValueError('Give either a value, or the kind "now" or "uuid".')
        return self


class LoadSettings(Options):
    """The same at every front door."""

    mode: Mode | None = Field(None, description="By default, upsert if there is one unique key, else append.")
    key_fields: list[str] | None = Field(None, title="Key", description="The columns by which a row is recognised.")
    sort_keys: list[str] | None = Field(
        None, title="Newest by", description="Of two rows with one key, that with the higher values here is kept."
    )
    window_column: str | None = Field(
        None, title="Window column", description="replace_window replaces the rows within its delivered range."
    )
    absent_rows: Literal["mark", "delete"] | None = Field(
        None, title="Absent rows", description="What sync does to rows that the delivery lacks. By default, mark."
    )
    mark_column: Identifier | None = Field(
        None, title="Mark column", description=f"Where sync marks them. By default, {DEFAULT_MARK_COLUMN}."
    )
    absent_value: str | bool | int | None = Field(
        None, title="Value when absent", description="The mark. By default, the time."
    )
    present_value: str | bool | int | None = Field(
        None,
        title="Value when present",
        description="For new and returning rows. By default empty, or the opposite of true or false.",
    )
    column_values: list[ColumnValue] | None = Field(None, max_length=200)
    customer_column: Identifier | None = Field(
        None, title="Customer column", description="On a shared connector, the column for the customer's external id."
    )
    options: dict[str, Any] | None = Field(None, description="For an output that is no database, by its kind.")

    def within(self, modes: Collection[Mode], path: str = "") -> Self:
        """For a kind of output that knows only these modes. Where it cannot upsert, the default is to append."""
        if self.mode and self.mode not in modes:
            message = f'This kind of output has no mode "{self.mode}". It has {quoted(list(modes))}.'
            raise Invalid.at(path_of(["mode"], path), message)
        return self if self.mode or "upsert" in modes else self.model_copy(update={"mode": "append"})


class LoadOptions(LoadSettings):
    connector: str
    schema_name: Identifier | None = None
    table_name: TableName
    mode: Mode = "append"
    key_fields: list[str] = []
    row_limit: int | None = None
    """Good rows beyond these count as filtered."""
    layout: list[tuple[str, Storage]] = []
    """The columns of a new table, in order, also those that nothing is written to."""
    insert_only: list[str] = []
    """Columns that an update leaves alone."""
    updates: bool = True
    """If not, a row whose key is stored counts as unchanged."""
    inserts: bool = True
    """If not, a row whose key is not stored counts as filtered."""
    if_table_exists: Literal["load", "fail", "skip"] = "load"
    """Skipped rows count as filtered."""

    @model_validator(mode="after")
    def _suits_the_mode(self) -> Self:
        is_keyed = self.mode in KEYED_MODES
        if is_keyed and not self.key_fields:
            name = "An upsert" if self.mode == "upsert" else "A sync"
            raise ValueError(f"{name} needs keyFields: the columns by which it recognises a row.")
        if not is_keyed and (self.sort_keys or not self.updates or not self.inserts):
            raise ValueError("Only upsert and sync compare rows, so only they take sortKeys.")
        if (self.mode == "replace_window") != bool(self.window_column):
            raise ValueError("The mode replace_window needs a windowColumn, and no other mode takes one.")
        marking = (self.mark_column, self.absent_value, self.present_value)
        if self.mode != "sync" and self.absent_rows:
            raise ValueError("Only sync takes absentRows.")
        if not self.marks_absent_rows and marking != (None, None, None):
            raise ValueError("Only a sync that marks absent rows takes markColumn, absentValue and presentValue.")
        return self

    @property
    def marks_absent_rows(self) -> bool:
        return self.mode == "sync" and self.absent_rows != "delete"
