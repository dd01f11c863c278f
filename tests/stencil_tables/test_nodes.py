import pytest

from stencil_core.graph.dated_labels import dated_labels
from stencil_tables import TableError
from tests.stencil_tables.helpers import edges_of, features_of, with_feature

REPEATED = "id,name,label,size,tag\n1,One,x,5,a\n2,Two,,6,a\n1,Uno,x,7,b\n2,Two,y,6,a\n"
KEYS = "type: n, id: id, name: name, label: label, features: size, links: tag"


def test_ids_stay_text(read):
    ids = ["007", "7", "7.0", "null", "NaN", "1e3", "1000", "true", "True"]
    assert read("a,b\n" + "".join(f"{node},x\n" for node in ids)).graph.nodes["a"].ids == ids


def test_for_a_repeated_id_the_first_value_wins(read):
    reading = read(REPEATED, KEYS)
    nodes = reading.graph.nodes["n"]
    assert (nodes.names, nodes.labels, features_of(reading)) == (["One", "Two"], ["x", "y"], [[5], [6]])


def test_for_a_repeated_id_links_are_united(read):
    assert edges_of(read(REPEATED, KEYS)) == {("1", "a"): 1, ("1", "b"): 1, ("2", "a"): 1}


def test_for_a_repeated_id_conflicts_are_counted(read):
    reading = read(REPEATED, KEYS)
    assert (reading.counts[0]["repeated_ids"], reading.counts[0]["conflicts"]) == (2, {"name": 1, "size": 1})
    warning = "'t.csv': ignored 1 value of 'name' in conflict with an earlier row for the same id (at row 4)."
    assert warning in reading.graph.warnings


def test_names_are_trimmed_and_lose_control_characters(read):
    reading = read(
        'id,name,tag\n1, A/B\xa0,t\n2,J\0lio,t\n3,"Two\r\nlines",t\n4,,t\n', "type: n, name: name, links: tag"
    )
    assert reading.graph.nodes["n"].names == ["A/B", "J\ufffdlio", "Two lines", None]
    assert reading.counts[0]["cleaned_names"] == 2


def test_an_id_cannot_hold_nul(refusal):
    assert refusal("a,b\n1,2\n3,x\0\n").startswith(r"'t.csv', row 3, column 'b': 'x\x00' holds a NUL")


def test_labels_may_be_lists(read):
    reading = read(
        "id,g,tag\n1,x| y|x,t\n2,y,t\n3,|,t\n1,z,t\n", "type: n, id: id, label: g, links: tag, split: {g: '|'}"
    )
    assert reading.graph.nodes["n"].labels == [["x", "y"], ["y"], None]
    assert reading.counts[0]["conflicts"] == {"g": 1}


def test_without_an_id_rows_are_numbered(read):
    assert edges_of(read("tag,other\nx,1\n\ny,2\n", "type: n, links: tag")) == {("1", "x"): 1, ("2", "y"): 1}


def test_tables_of_one_type_are_joined_by_id(read_all):
    mapping = """
    tables:
      - {file: e, source: a, target: b}
      - {file: names, type: a, id: id, name: name}
      - {file: labels, type: a, id: id, label: label}
    """
    reading = read_all(
        mapping, {"e": "a,b\n2,1\n3,1\n", "names": "id,name\n1,One\n2,Two\n", "labels": "id,label\n2,x\n"}
    )
    nodes = reading.graph.nodes["a"]
    assert (nodes.ids, nodes.names, nodes.labels) == (["1", "2", "3"], ["One", "Two", None], [None, "x", None])
    assert reading.graph.nodes["b"].ids == ["1"]
    assert reading.graph.warnings == ["'e': added 1 node of 'a' that no table of that type lists (at row 3)."]


def test_tables_of_one_type_agree_on_a_feature(read_all):
    tables = [{"file": "t", "type": "n", "id": "id", "features": {"f": kind}} for kind in ("number", "text")]
    with pytest.raises(TableError, match="map the feature 'f' in different ways"):
        read_all({"tables": tables}, {"t": "id,f\n1,2\n"})


LABELLED = "type: n, id: id, links: group, label: f"


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["yes", "Yes", "YES", "No", "no", "Yes"], ["Yes", "Yes", "Yes", "No", "No", "Yes"]),
        (["Y", "y", "N"], ["Y", "Y", "N"]),
        (["High risk", "high  risk", "Low"], ["High risk", "High risk", "Low"]),
        (["['Jazz', 'jazz']", "['Jazz', 'Soul']"], [["Jazz"], ["Jazz", "Soul"]]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
    ],
)
def test_spellings_of_a_class_are_one_class_and_codes_are_not(read, cells, classes):
    assert read(with_feature(cells), LABELLED).graph.nodes["n"].labels == classes


def test_later_labels_are_spelled_as_the_graphs(read):
    first = read(with_feature(["Yes", "No"]), LABELLED)
    later = read(with_feature(["no", "no"]), LABELLED, transforms=first.transforms, earlier=first.graph)
    assert later.graph.nodes["n"].labels == ["No", "No"]


def test_dated_labels_have_one_spelling_too(read):
    text = "id,group,f,at\n1,g,Yes,2024-03-01\n1,g,YES,2024-04-01\n"
    assert dated_labels(read(text, f"{LABELLED}, label_time: at").graph.nodes["n"]).labels == ["Yes", "Yes"]
