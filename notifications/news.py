"""What a notification says."""

from datetime import datetime
from typing import Any

from django.utils import timezone
from pydantic import Field

from config.core.options import Options
from config.core.words import counted

ALERTS = {"late": "Late", "unusual_size": "Unusual size", "empty_column": "Empty column"}
EVENTS = {
    "failed": "Failed",
    "needs_review": "Needs review",
    "recovered": "Recovered",
    **ALERTS,
    "succeeded": "Succeeded",
}
"""What can be subscribed to, each with its label."""
TEST = "test"


class News(Options):
    """It leaves Headrace for mailboxes and chat rooms, so it must hold no cell's value."""

    type: str
    timestamp: datetime = Field(default_factory=timezone.now)
    title: str
    text: str
    url: str | None = None
    left_out: int = 0
    """Earlier ones about the pipeline that the recipient was spared."""
    data: dict[str, Any] = {}

    @property
    def paragraphs(self) -> list[str]:
        spared = f"To spare you a flood, this also stands for {counted(self.left_out, 'earlier notification')}."
        return [self.text, spared] if self.left_out else [self.text]
