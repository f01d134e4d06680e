"""The code pages of one table's files, with what a person said of them and what earlier deliveries settled."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from config.core.errors import ReviewNeeded
from connectors.formats.code_pages import CODE_PAGES, Guess, Reading, guess

_WORDS_SHOWN, _LETTERS_SHOWN = 4, 24
_ACCENTED_WORD = re.compile(r"[A-Za-z]*[^\x00-\x7f][^ ]*")
# Each reads most texts as a commoner one does, so that hardly any delivery would rule it out.
_TWINS = {"cp1254", "cp1256", "cp1258", "iso8859-1", "iso8859-2", "iso8859-7", "big5hkscs"}


@dataclass(frozen=True)
class Hints:
    usual: str | None = None
    """The code page that earlier deliveries settled."""
    answers: Mapping[str, str] = field(default_factory=dict)
    """By a file's name, the one that a person chose."""
    must_be_sure: bool = False
    """A doubt stops the reading. Otherwise the likeliest is taken."""


class CodePageInDoubt(ReviewNeeded):
    reason = "It does not say which encoding it is in, and its letters fit several."

    def __init__(self, name: str, readings: list[Reading]) -> None:
        self.name = name
        self.choices = {each.code_pages[0]: _shown(each, readings) for each in readings}
        fix = f"Say which is meant ({', '.join(self.choices)}), set the encoding option, or send UTF-8."
        super().__init__("ambiguous_encoding", f'Nothing was loaded from "{name}". {self.reason}', fix)


class Guesser:
    def __init__(self, hints: Hints | None = None) -> None:
        self._hints = hints or Hints()
        self._guesses: dict[str, Guess] = {}

    def code_pages(self, name: str, lines: list[bytes], among: Iterable[str] = CODE_PAGES) -> list[str]:
        """The file's, and then the others that read these lines alike. Empty if none fits."""
        answers = self._hints.answers
        # One answer serves for the later files of a stack.
        usual = next((answers[each] for each in reversed(self._guesses) if each in answers), self._hints.usual)
        found = Guess([answers[name]], []) if name in answers else guess(lines, usual, among)
        if found is None:
            return []
        if found.choices and self._hints.must_be_sure:
            raise CodePageInDoubt(name, found.choices)
        self._guesses[name] = found
        return found.code_pages

    @property
    def code_page(self) -> str | None:
        """Of the first file for which one had to be guessed, as far as the table has been read."""
        return next((each.code_pages[0] for each in self._guesses.values()), None)

    @property
    def is_in_doubt(self) -> bool:
        return any(each.choices for each in self._guesses.values())

    @property
    def settled(self) -> str | None:
        """What to take as usual from now on. "Müller" settles nothing, since many code pages read it alike."""
        guesses = self._guesses.values()
        for code_page, *alike in (each.code_pages for each in guesses if not each.choices):
            if _TWINS.issuperset(alike) and all(code_page in each.code_pages for each in guesses):
                return code_page
        return self._hints.usual


def _shown(reading: Reading, readings: list[Reading]) -> str:
    """With the words that tell it from most of the others first."""
    accented = dict.fromkeys(_ACCENTED_WORD.findall(reading.text))
    words = sorted(accented, key=lambda word: sum(word in each.text for each in readings))[:_WORDS_SHOWN]
    return f"{CODE_PAGES[reading.code_pages[0]]}: {', '.join(word[:_LETTERS_SHOWN] for word in words)}"
