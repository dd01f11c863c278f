"""The fitted encoders of every node type, which give new rows the columns that a model was trained on."""

from dataclasses import asdict, dataclass, field
from typing import Self

from stencil_core.archive import File, read_archive, write_archive
from stencil_core.errors import StencilError
from stencil_tables.encoders import Encoder
from stencil_tables.errors import TableError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Transforms:
    encoders: dict[str, list[Encoder]] = field(default_factory=dict)
    """By node type, in the order of the feature matrix's columns."""

    def column_names(self, node_type: str) -> list[str]:
        """What each column of a type's features stands for."""
        return [
            name
            for encoder in self.encoders.get(node_type, [])
            for name in [
                *[encoder.column] * len(encoder.fill),
                *[f"{encoder.column}: (empty)"] * encoder.marks_gaps,
                *(f"{encoder.column}: {term}" for term in encoder.vocabulary),
            ]
        ]

    def save(self, file: File) -> None:
        encoders = {kind: list(map(asdict, group)) for kind, group in self.encoders.items()}
        write_archive(file, "transforms", FORMAT_VERSION, {"encoders": encoders}, {})

    @classmethod
    def load(cls, file: File) -> Self:
        try:
            header, _ = read_archive(file, "transforms", FORMAT_VERSION)
        except StencilError as error:
            raise TableError(str(error)) from error
        return cls({kind: [Encoder(**fields) for fields in group] for kind, group in header["encoders"].items()})
