"""What makes a process start sooner."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """What is imported stays for good. The collector would walk it again and again, and once more at the exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class _NoPandas:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("Headrace runs without pandas.", name=name)


def hide_pandas() -> None:
    """Headrace does not use it. Where it is installed, Arrow would import it with its first array, for 0.25 s."""
    if _NoPandas not in sys.meta_path:
        sys.meta_path.insert(0, _NoPandas)
