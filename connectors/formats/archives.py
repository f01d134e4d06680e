"""Files in gzip or zip. The files of a zip archive are chosen like sheets."""

import gzip
import re
import zipfile
from dataclasses import replace
from io import BufferedIOBase
from pathlib import PurePosixPath
from typing import IO

from connectors.formats.base import Evidence, File, FileTable, Stack, choose_from, find_sheet, formats, read_file
from connectors.formats.limits import MAX_ARCHIVE_DEPTH, MAX_ARCHIVE_MEMBERS, MAX_UNPACKED_BYTES, MB
from connectors.formats.packages import ZIP_SIGNATURES, check_unpacked_size, open_zip, unpacking
from connectors.formats.refusals import Refusal, empty, no_table, over_limit
from connectors.formats.stacking import stacked_table

COMBINED = b"headrace: one table"
"""The comment of a zip archive whose files are all to be read."""
_NOT_DATA = re.compile(
    r"(^|/)(__MACOSX/|\.[^./]|~\$|(thumbs\.db|desktop\.ini|(read_?me|licen[cs]e)(\.txt)?)$)"
    r"|(/|\.(md|pdf|docx?|rtf|png|jpe?g|gif|xsd|md5|sha\d+|sig))$",
    re.IGNORECASE,
)
_OFFICE_DOCUMENT_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml", "Index/Document.iwa"}


@formats.register("gzip")
class Gzip:
    evidence = Evidence.SIGNATURE

    def recognises(self, file: File) -> bool:
        return file.signature.startswith(b"\x1f\x8b")

    def read(self, file: File) -> FileTable:
        with unpacking("a gzip file"), gzip.open(file.path) as packed:
            unpacked = _unpack(file, packed)
        return read_file(unpacked)


@formats.register("zip")
class Zip:
    evidence = Evidence.SIGNATURE

    def recognises(self, file: File) -> bool:
        return file.signature.startswith(ZIP_SIGNATURES)

    def read(self, file: File) -> FileTable:
        with open_zip(file) as archive:
            if is_stacked(file):
                return stacked_table(file.name, _unpack_all(file, archive))
            members = _data_files(archive)
            names = list(members)
            name, sheet = _choose(names, file.options.sheet)
            check_unpacked_size(file, members[name].file_size, MAX_UNPACKED_BYTES)
            with archive.open(members[name]) as packed:
                unpacked = _unpack(file, packed)

        def in_archive(sheets: list[str]) -> list[str]:
            inner = [f"{name}/{sheet}" for sheet in sheets] or [name]
            return sheets if len(names) == 1 else [x for other in names for x in (inner if other == name else [other])]

        try:
            table = read_file(replace(unpacked, options=file.options.model_copy(update={"sheet": sheet})))
        except Refusal as refusal:
            problem = f'holds "{name}", which {refusal.problem}'
            raise Refusal(refusal.code, problem, refusal.fix, refusal.sheets and in_archive(refusal.sheets)) from None
        table.sheets = in_archive(table.sheets)
        if len(names) > 1:
            table.sheet = f"{name}/{table.sheet}" if table.sheet else name
            table.unread = {f"{name}/{sheet}": is_alike for sheet, is_alike in table.unread.items()}
        return table


def is_stacked(file: File) -> bool:
    """Whether all files of this zip archive are read."""
    with open_zip(file) as archive:
        return archive.comment == COMBINED or file.options.stack is not None


def data_members(archive: zipfile.ZipFile, stack: Stack | None) -> list[zipfile.ZipInfo]:
    members = [member for member in archive.infolist() if not _NOT_DATA.search(member.filename)]
    return [member for member in members if not stack or stack.takes(member.filename)]


def _data_files(archive: zipfile.ZipFile, stack: Stack | None = None) -> dict[str, zipfile.ZipInfo]:
    if _OFFICE_DOCUMENT_PARTS & set(archive.namelist()):
        raise no_table("is a document, and not a workbook that can be read")
    if not (members := data_members(archive, stack)):
        kind = f".{stack.extension}" if stack and stack.extension else "data"
        raise no_table(f"is a zip archive with no {kind} file in it")
    if len(members) > MAX_ARCHIVE_MEMBERS:
        raise over_limit(f"holds more than {MAX_ARCHIVE_MEMBERS:,} files, which is the limit", "Send fewer.")
    by_name = {member.filename: member for member in members}
    if len(by_name) < len(members):
        raise Refusal("several_tables", "holds two files of the same name", "Send them one by one.")
    return by_name


def _unpack_all(file: File, archive: zipfile.ZipFile) -> list[File]:
    stack = file.options.stack or Stack()
    members = {name: member for name, member in _data_files(archive, stack).items() if member.file_size}
    check_unpacked_size(file, sum(member.file_size for member in members.values()), MAX_UNPACKED_BYTES)
    files: list[File] = []
    for name, member in members.items():
        with archive.open(member) as packed:
            files.append(_unpack(replace(file, name=name), packed, len(files)))
    if not files:
        raise empty()
    return files


def _choose(names: list[str], wanted: str | None) -> tuple[str, str | None]:
    """A file of the archive, and the sheet inside it."""
    for name in names:
        if wanted and wanted.startswith(f"{name}/"):
            return name, wanted.removeprefix(f"{name}/")
    if len(names) == 1:
        return names[0], None if wanted == names[0] else wanted
    if wanted is None:
        # Reading only the first would lose the rows of the others unnoticed.
        problem = f"holds {len(names)} data files"
        raise Refusal("several_tables", problem, f"Send them one by one. Or: {choose_from(names)}", names)
    namesakes = [name for name in names if PurePosixPath(name).name == PurePosixPath(wanted).name]
    return namesakes[0] if len(namesakes) == 1 else find_sheet(wanted, names), None


def _unpack(file: File, packed: IO[bytes] | BufferedIOBase, number: int = 0) -> File:
    depth = file.archive_depth + 1
    if depth > MAX_ARCHIVE_DEPTH:
        raise over_limit(f"is packed more than {MAX_ARCHIVE_DEPTH} times over, which is the limit", "Pack it once.")
    path = file.scratch / f"unpacked-{depth}-{number}"
    with path.open("wb") as unpacked:
        while block := packed.read(MB):
            check_unpacked_size(file, unpacked.tell() + len(block), MAX_UNPACKED_BYTES)
            unpacked.write(block)
    return replace(file, path=path, archive_depth=depth, packed_size=file.packed_size or file.size)
