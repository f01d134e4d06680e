"""How rows go into a destination: what a person may choose, and what a load step is told."""

from collections import Counter
from collections.abc import Collection
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from config.core.column_values import ColumnValue, Reference
from config.core.destinations import KEYED_MODES, Identifier, Mode, TableName
from config.core.errors import Invalid
from config.core.options import Options, path_of
from config.core.storage_types import Storage
from config.core.words import quoted

DEFAULT_MARK_COLUMN = "removed_at"


class LoadSettings(Options):
    """The same at every front door."""

    mode: Mode | None = Field(None, description="By default, upsert if there is one unique key, else append.")
    key_fields: list[str] | None = Field(None, title="Key", description="The columns by which a row is recognised.")
    sort_keys: list[str] | None = Field(
        None, title="Newest by", description="Of two rows with one key, that with the higher values here is kept."
    )
    window_column: str | None = Field(
        None,
        title="Window column",
        description="replace_window replaces the rows in its delivered range. By default, the only date.",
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
    inserts: bool | None = Field(
        None, title="Insert new rows", description="If not, a row whose key is not stored counts as filtered."
    )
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
    unmapped: list[str] = []
    """Those of the layout."""
    references: dict[str, Reference] = {}
    is_stage: bool = False
    """A copy on the side. It has no say in the rows' fates or the gate, and a child execution skips it."""
    insert_only: list[str] = []
    """Columns that an update leaves alone."""
    updates: bool = True
    """If not, a row whose key is stored counts as unchanged."""
    inserts: bool = True
    deletes_matches: bool = False
    """A row whose key is stored deletes the stored one."""
    if_table_exists: Literal["load", "fail", "skip"] = "load"
    """Skipped rows count as filtered."""

    @model_validator(mode="after")
    def _suits_the_mode(self) -> Self:
        is_keyed = self.mode in KEYED_MODES
        if is_keyed and not self.key_fields:
            name = "An upsert" if self.mode == "upsert" else "A sync"
            raise ValueError(f"{name} needs keyFields: the columns by which it recognises a row.")
        if not is_keyed and (self.sort_keys or not self.updates or not self.inserts):
            raise ValueError(
                "Only upsert and sync compare rows, so only they take sortKeys or leave out updates or inserts."
            )
        if self.deletes_matches and (self.mode != "upsert" or self.updates):
            raise ValueError("Only an upsert that leaves out updates takes deletesMatches.")
        if self.mode == "replace_window" and not self.window_column:
            raise ValueError("The mode replace_window needs a windowColumn: the one whose delivered range it replaces.")
        if self.mode != "replace_window" and self.window_column:
            raise ValueError("Only replace_window takes a windowColumn.")
        marking = (self.mark_column, self.absent_value, self.present_value)
        if self.mode != "sync" and self.absent_rows:
            raise ValueError("Only sync takes absentRows.")
        if not self.marks_absent_rows and marking != (None, None, None):
            raise ValueError("Only a sync that marks absent rows takes markColumn, absentValue and presentValue.")
        if self.present_value is not None and self.absent_value in (None, self.present_value):
            raise ValueError("A presentValue needs an absentValue that differs from it.")
        return self

    @model_validator(mode="after")
    def _gives_each_column_one_value(self) -> Self:
        given = [name for name, _ in self.layout if name not in self.unmapped]
        others = [*filter(None, [self.customer_column]), *(value.column for value in self.column_values or ())]
        uses = Counter(name.casefold() for name in (*given, *others))
        if twice := [name for name in dict.fromkeys(others) if uses[name.casefold()] > 1]:
            raise ValueError(f"{quoted(twice)} is filled already, so columnValues cannot name it.")
        mark = (self.mark_column or DEFAULT_MARK_COLUMN).casefold()
        if self.marks_absent_rows and mark in map(str.casefold, [*self.key_fields, self.customer_column or ""]):
            raise ValueError("The markColumn cannot be a key or the customer's column.")
        if named := [name for name in (*(self.sort_keys or ()), self.window_column) if name in self.references]:
            raise ValueError(f"{quoted(named)} is a reference, and ids have no order to sort or to bound a window by.")
        return self

    @property
    def compared_columns(self) -> list[str]:
        return [*self.key_fields, *(self.sort_keys or ()), *filter(None, [self.window_column])]

    @property
    def marks_absent_rows(self) -> bool:
        return self.mode == "sync" and self.absent_rows != "delete"
