"""Later rows are read as the first upload's columns were."""

import io

import pytest

from stencil_tables import TableError, Transforms
from tests.stencil_tables.helpers import features_of

KEYS = "type: n, id: id, links: g, features: [price, country, day], label: land"
HEADER = "id;g;price;country;land;day\n"
ALONE = "1;g;1.234;NA;NA;03/04/2024\n"
OTHERS = "2;g;2,5;US;US;25/04/2024\n3;g;3,5;NA;DE;26/04/2024\n"


@pytest.fixture
def stored(read):
    def stored(content, keys=KEYS):
        file = io.BytesIO()
        read(content, keys).transforms.save(file)
        return Transforms.load(file)

    return stored


@pytest.mark.parametrize("file", ["t.csv", "changes.csv"])
@pytest.mark.parametrize("separator", ";,")
def test_a_row_that_is_sent_again_alone_is_the_same(read, stored, file, separator):
    first = HEADER + ALONE + OTHERS
    again = read((HEADER + ALONE).replace(";", separator), KEYS, file=file, transforms=stored(first))
    assert features_of(again) == features_of(read(first, KEYS))[:1] == [[1234, 1, 19_816]]
    assert again.graph.nodes["n"].labels == ["NA"]


def test_a_word_that_comes_later_is_judged_beside_the_first_rows(read, stored):
    assert read(HEADER + ALONE, KEYS, transforms=stored(HEADER + OTHERS)).graph.nodes["n"].labels == ["NA"]


def test_a_word_for_nothing_stays_so(read, stored):
    keys = "type: n, id: id, links: g, label: y"
    later = read("id,g,y\n1,g,None\n3,g,Red\n", keys, transforms=stored("id,g,y\n1,g,None\n2,g,red\n", keys))
    assert later.graph.nodes["n"].labels == [None, "Red"]


def test_what_the_first_mapping_said_holds(read, stored):
    keys = "source: a, target: b, weight: w, time: at"
    text = "a,b,w,at\nu,x,1.234,03/04/2024\nu,?!,1,03/04/2024\n"
    transforms = stored(text, f"{keys}, decimal: ',', dates: month-first, missing: ['?!']")
    (relation,) = read(text, keys, transforms=transforms).graph.relations
    assert (relation.matrix.data.tolist(), relation.times.tolist()) == ([1234], [19_786 * 86_400])


def test_later_rows_may_be_written_otherwise_only_if_none_is_in_doubt(read, stored):
    transforms = stored(HEADER + OTHERS)
    plain = "4;g;1.5;US;US;04/25/2024\n"
    assert features_of(read(HEADER + plain, KEYS, transforms=transforms))[0][0] == 1.5
    with pytest.raises(TableError, match=r"'1\.5' is not a number with the decimal mark ','"):
        read(HEADER + plain + ALONE, KEYS, transforms=transforms)
    with pytest.raises(TableError, match="'04/25/2024' is no date with the day first"):
        read(HEADER + plain.replace("1.5", "1") + ALONE, KEYS, transforms=transforms)
