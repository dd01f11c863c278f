"""Formats that are known and not read. Taken for text, each would give nonsense or a misleading error."""

import re
from typing import NamedTuple

from stencil_core.errors import quote
from stencil_tables.errors import UnreadFormatError

_AS_TABLE = "Save it as CSV, Parquet or .xlsx."
_UNPACK = "Unpack it, and give its files as they are, gzipped or in one zip."
_AS_GRAPHML = "Save it as GraphML."
_AS_TURTLE = "Save it as Turtle or N-Triples."
_NO_TABLE = "Give a table."


class _Unread(NamedTuple):
    name: str
    mend: str
    endings: str
    mark: bytes | None = None
    """A pattern for the file's first bytes."""


_FORMATS = [
    _Unread("an old or password-protected Office file (.xls)", _AS_TABLE, "xls doc", rb"\xd0\xcf\x11\xe0"),
    _Unread(
        "an OpenDocument file (.ods)", _AS_TABLE, "ods odt fods", rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis"
    ),
    _Unread("a binary workbook (.xlsb)", _AS_TABLE, "xlsb"),
    _Unread("an Apple Numbers file", _AS_TABLE, "numbers"),
    _Unread("an Arrow (Feather) file", _AS_TABLE, "feather arrow ipc", rb"ARROW1\0|FEA1\0"),
    _Unread("an Avro file", _AS_TABLE, "avro", rb"Obj\x01"),
    _Unread("an ORC file", _AS_TABLE, "orc"),
    _Unread("a Python pickle", _AS_TABLE, "pkl pickle joblib pt pth", rb"\x80[\x02-\x05]"),
    _Unread("a NumPy file", _AS_TABLE, "npy npz", rb"\x93NUMPY"),
    _Unread("an HDF5 file", _AS_TABLE, "h5 hdf5 hdf", rb"\x89HDF"),
    _Unread("a MATLAB file", _AS_TABLE, "mat", rb"MATLAB \d\.\d MAT-file"),
    _Unread("an R data file", _AS_TABLE, "rds rda rdata", rb"RD[XA][23]\n|X\n\0\0\0"),
    _Unread("an SPSS file", _AS_TABLE, "sav zsav", rb"\$FL[23]@"),
    _Unread("a Stata file", _AS_TABLE, "dta", rb"<stata_dta>"),
    _Unread("a SAS file", _AS_TABLE, "sas7bdat xpt"),
    _Unread("an Access database", _AS_TABLE, "mdb accdb", rb"\0\x01\0\0Standard (Jet|ACE)"),
    _Unread("a dBase file or a shapefile", _AS_TABLE, "dbf shp"),
    _Unread("a BSON file", "Export it as JSON lines.", "bson"),
    _Unread("a Weka ARFF file", _AS_TABLE, "arff"),
    _Unread("an SQL dump", "Load it into a database, and give that.", "sql dump", rb"PGDMP|-- (MySQL|MariaDB) dump"),
    _Unread("a tar archive", _UNPACK, "tar tgz", rb".{257}ustar[\0 ]"),
    _Unread("a bzip2 file (.bz2)", _UNPACK, "bz2", rb"BZh\d1AY&SY"),
    _Unread("an xz file", _UNPACK, "xz lzma", rb"\xfd7zXZ"),
    _Unread("a Zstandard file (.zst)", _UNPACK, "zst zstd", rb"\x28\xb5\x2f\xfd"),
    _Unread("an LZ4 file", _UNPACK, "lz4", rb"\x04\x22\x4d\x18"),
    _Unread("a 7z archive", _UNPACK, "7z", rb"7z\xbc\xaf"),
    _Unread("a RAR archive", _UNPACK, "rar", rb"Rar!\x1a"),
    _Unread("a GEXF graph", _AS_GRAPHML, "gexf"),
    _Unread("a GML graph", _AS_GRAPHML, "gml", rb"graph\s*\[\s"),
    _Unread("a Graphviz (DOT) graph", _AS_GRAPHML, "dot gv", rb"(strict )?(di)?graph( \S+)?\s*\{\s"),
    _Unread("a Pajek network", _AS_GRAPHML, "paj", rb"(?i:\*(vertices|network) )"),
    _Unread("RDF/XML", _AS_TURTLE, "rdf owl"),
    _Unread("JSON-LD", _AS_TURTLE, "jsonld"),
    _Unread("Notation3", _AS_TURTLE, "n3"),
    _Unread("an HTML page", _AS_TABLE, "html htm", rb"\s*(?i:<!doctype html|<html|<table)[\s>]"),
    _Unread("an XML file", _AS_TABLE, "xml", rb"\s*<\?xml\s"),
    _Unread(
        "one JSON document (.json)",
        "Save its rows as JSON lines, an object to a line, or as CSV.",
        "json geojson",
        rb'(?![^\n]*\}\t)\s*(\[\s*)?\{\s*"[^"\n]*"\s*:',  # not a TSV whose first cell is JSON
    ),
    _Unread("a YAML file", _NO_TABLE, "yaml yml"),
    _Unread("a PDF", _AS_TABLE, "pdf", rb"%PDF-"),
    _Unread("a document", _AS_TABLE, "docx pptx rtf md rst"),
    _Unread("a picture", _NO_TABLE, "png jpg jpeg gif svg webp", rb"\x89PNG|\xff\xd8\xff"),
    _Unread("a program", _NO_TABLE, "py ipynb sh pl js exe"),
]
_BY_ENDING = {ending: one for one in _FORMATS for ending in one.endings.split()}


def name_by_ending(extension: str) -> str | None:
    return _BY_ENDING[extension].name if extension in _BY_ENDING else None


def refuse_unread(file: str, extension: str, head: bytes) -> None:
    """The ending names the format best, since many are kinds of XML, JSON or zip."""
    marked = (one for one in _FORMATS if one.mark and re.match(one.mark, head, re.DOTALL))
    found = _BY_ENDING.get(extension) or next(marked, None)
    if found:
        raise UnreadFormatError(f"{quote(file)} is {found.name}, which Stencil does not read. {found.mend}")
