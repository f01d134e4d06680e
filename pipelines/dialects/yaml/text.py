"""A YAML file as plain data, with the line of each part."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

from config.core.errors import Fault, Invalid
from config.core.options import path_of

MOST_CHARACTERS, MOST_VALUES, MOST_LEVELS = 1_000_000, 100_000, 30

PLACEHOLDER = re.compile(r"\{\{ *([\w.-]+) *: *([\w./-]+) *\}\}")
"""`{{env:NAME}}`, or a secret."""
# Unquoted, a placeholder's braces would open a mapping. While the file is parsed, these non-characters stand in.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_WORDS: dict[str, Any] = {
    spelling: value
    for word, value in [("true", True), ("false", False), ("null", None), ("~", None), ("", None)]
    for spelling in (word, word.upper(), word.title())
}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

Location = tuple[str | int, ...]


class YamlText:
    """Only what is spelt as a plain number becomes one, so 00123, 1.10, NO and 2031-02-03 stay as they are written."""

    def __init__(self, text: str) -> None:
        self._lines: dict[str, int] = {}
        self._values = 0
        self.faults: list[Fault] = []
        if len(text) > MOST_CHARACTERS:
            raise Invalid.at("", f"A YAML file can have at most {MOST_CHARACTERS:,} characters.")
        masked = PLACEHOLDER.sub(rf"{_OPEN}\1:\2{_CLOSE}", text.removeprefix("\ufeff"))
        try:
            root = yaml.compose(masked, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            place = f" (line {error.problem_mark.line + 1})" if error.problem_mark else ""
            raise Invalid.at("", f"This is not valid YAML: {error.problem}{place}.") from None
        except (yaml.YAMLError, ValueError, OverflowError):
            raise Invalid.at("", "This is not valid YAML: it holds a character that YAML does not allow.") from None
        except RecursionError:
            raise _too_deep() from None
        if not isinstance(root, yaml.MappingNode):
            raise Invalid.at("", "The file must be a mapping of keys to values.")
        self.data: dict[str, Any] = self._built(root, ())

    def refusal(self, faults: Iterable[Fault]) -> Invalid:
        """In the order of the file, each with its line."""
        found = sorted(
            ((self._line_of(fault.path), fault) for fault in dict.fromkeys(faults)), key=lambda pair: pair[0]
        )
        return Invalid(
            *(
                Fault(fault.path, f"{fault.message.replace('a JSON object', 'a mapping')} (line {line})")
                for line, fault in found
            )
        )

    def _line_of(self, path: str) -> int:
        while path and path not in self._lines:
            path = path[: max(path.rfind("."), path.rfind("["), 0)]
        return self._lines.get(path, 1)

    def _built(self, node: yaml.Node, location: Location) -> Any:
        # An alias counts each time that it is used, which also ends one that holds itself.
        self._values += 1 + (len(node.value) // 100 if isinstance(node, yaml.ScalarNode) else 0)
        if self._values > MOST_VALUES:
            raise Invalid.at("", f"With its aliases written out, the file has more than {MOST_VALUES:,} values.")
        if len(location) > MOST_LEVELS:
            raise _too_deep()
        self._lines.setdefault(path_of(location), node.start_mark.line + 1)
        if not node.tag.startswith("tag:yaml.org,2002:") or ":python" in node.tag:
            self.faults.append(Fault(path_of(location), "Tags such as this one cannot be used."))
        if isinstance(node, yaml.SequenceNode):
            return [self._built(item, (*location, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location)
        return _typed(node.value) if _is_plain(node) else self._text(node)

    def _mapping(self, node: yaml.MappingNode, location: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if key_node.tag.endswith(":merge"):
                merged = self._built(value_node, (*location, "<<"))
                parts = merged if isinstance(merged, list) else [merged]
                inherited |= {key: part[key] for part in reversed(parts) if isinstance(part, dict) for key in part}
                continue
            if not isinstance(key_node, yaml.ScalarNode):
                line = key_node.start_mark.line + 1
                raise Invalid.at(path_of(location), f"Put quotes around text that begins with a bracket. (line {line})")
            key = self._text(key_node)
            path = path_of((*location, key))
            if key in own:
                self.faults.append(Fault(path, f"This key stands twice, first in line {self._lines[path]}."))
            self._lines[path] = key_node.start_mark.line + 1
            own[key] = self._built(value_node, (*location, key))
        return inherited | own

    def _text(self, node: yaml.Node) -> str:
        if _UNSTORABLE.search(node.value):
            raise Invalid.at("", f"The file holds a NUL or half a character. (line {node.start_mark.line + 1})")
        return _unmasked(node.value)


def _is_plain(node: yaml.Node) -> bool:
    return not getattr(node, "style", None) and not node.tag.endswith(":str")


def _unmasked(text: str) -> str:
    return text.replace(_OPEN, "{{").replace(_CLOSE, "}}")


def _typed(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if re.fullmatch("0|-?[1-9][0-9]{0,17}", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]+\.[0-9]+(e[-+][0-9]{1,2})?", text) and ("e" in text or repr(float(text)) == text):
        return float(text)
    return text


def _too_deep() -> Invalid:
    return Invalid.at("", f"The file is nested more than {MOST_LEVELS} levels deep.")


def dumped(data: dict[str, Any]) -> str:
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=10_000)
