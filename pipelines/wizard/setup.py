"""How one run of the wizard is set up. The defaults are those of staff."""

from typing import Literal

from config.core.options import Options
from pipelines.samples import DEFAULT_SAMPLE_SIZE


class Setup(Options):
    fixed: list[str] = []
    """Fields of the document that a template or the host's configuration sets. They are not shown."""
    creates: list[Literal["input", "output", "tdm"]] = ["input", "output", "tdm"]
    input_kind: str | None = None
    """The only one that its template allows."""
    sample_size: int = DEFAULT_SAMPLE_SIZE
    loads_file: Literal["always", "never", "if chosen"] = "if chosen"
    fingerprint: str = ""
    """Of the host's options. A later visit with the same ones finds the draft again."""
