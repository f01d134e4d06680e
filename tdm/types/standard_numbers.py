"""Checks by python-stdnum, with its errors put into plain words."""

from collections.abc import Callable

from tdm.types.reading import BadCell


def validated(validate: Callable[[str], str], text: str, noun: str) -> str:
    from stdnum.exceptions import InvalidChecksum, InvalidLength

    try:
        return validate(text)
    except InvalidChecksum:
        raise BadCell(f"The check digits of this {noun} do not match. Look for a typing mistake.") from None
    except InvalidLength:
        raise BadCell(f"This {noun} is too short or too long.") from None
    except ValueError:
        raise BadCell(f"This is not a valid {noun}.") from None
