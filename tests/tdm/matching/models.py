"""Small target data models, and a short way to match a file against one."""

from tdm.matching.suggest import Target, suggest_mappings


def model(*columns):
    """Each column is a label, or a label with its type and options."""
    described = ((column, "string") if isinstance(column, str) else column for column in columns)
    return [Target(label.lower().replace(" ", "_"), label, *rest) for label, *rest in described]


def matched(targets, file, confirmed=()):
    """Header -> target key. `file` is a list of headers, or a dict of each header's cells."""
    rows = list(zip(*file.values(), strict=True)) if isinstance(file, dict) else []
    return {found.source: found.target for found in suggest_mappings(targets, list(file), rows, confirmed)}


MEMBERS = model(
    "Member ID",
    "First name",
    "Last name",
    ("Email", "email"),
    ("Phone", "phone"),
    "Job title",
    "Street address",
    "City",
    "Region",
    "Postal code",
    ("Country", "country"),
    ("Date of birth", "date"),
)
PURCHASES = model(
    "Order number",
    ("Order date", "date"),
    "Customer name",
    "Billing city",
    "Shipping city",
    ("Ship date", "date"),
    ("Tax amount", "decimal"),
    ("Total", "decimal"),
    ("Currency", "currency_code"),
    ("Order status", "category", ["Paid", "Shipped", "Cancelled"]),
)
