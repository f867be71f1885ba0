"""Finding the tables of OULAD among some files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from consumers import tables
from consumers.files.source_file import SourceFile
from consumers.tables import Chunk, Table
from trustcast.errors import InputError

YEAR = ("code_module", "code_presentation")
PERSON = (*YEAR, "id_student")
COLUMNS = {
    "courses": (*YEAR, "module_presentation_length"),
    "assessments": (*YEAR, "id_assessment", "assessment_type", "date", "weight"),
    "studentAssessment": ("id_assessment", "id_student", "date_submitted", "score"),
    "studentRegistration": (*PERSON, "date_registration", "date_unregistration"),
    "studentInfo": PERSON,
    "studentVle": (*PERSON, "date", "sum_click"),
}
_STEMS = {name.lower(): name for name in (*COLUMNS, "vle")}


@dataclass(frozen=True)
class Dataset:
    files: Mapping[str, SourceFile]

    def table(self, name: str) -> Table:
        file = self.files[name]
        if name == "studentVle":  # it holds codes and numbers, and is too large to scan twice
            file = replace(file, is_ascii=file.head.isascii())
        return tables.read(file, COLUMNS[name])

    def visits(self) -> Iterator[Chunk]:
        """The largest table by far. Another thread begins to read it."""
        table = self.table("studentVle")
        return table.chunks(table.named(*COLUMNS["studentVle"]), labels=COLUMNS["studentVle"])

    def whole(self, name: str, *optional: str) -> Chunk:
        table = self.table(name)
        columns = table.named(*COLUMNS[name], *optional)
        return table.whole(columns, labels=list(columns))


def find(files: Sequence[SourceFile]) -> tuple[list[Dataset], list[SourceFile]]:
    """The copies of the dataset among some files, one to a folder, and the other files."""
    folders: dict[object, dict[str, SourceFile]] = {}
    for file in files:
        if name := _STEMS.get(file.where.stem.lower()):
            folders.setdefault(file.where.parent, {})[name] = file
    copies = {
        folder: found
        for folder, found in folders.items()
        if len(found) > 1 and any(name.startswith("student") for name in found)
    }
    for folder, found in copies.items():
        if missing := [f"{name}.csv" for name in COLUMNS if name not in found]:
            raise InputError(f"{folder} looks like OULAD, but lacks {', '.join(missing)}")
    taken = {file for found in copies.values() for file in found.values()}
    return list(map(Dataset, copies.values())), [file for file in files if file not in taken]
