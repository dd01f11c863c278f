import pytest

from stencil_cli.expressions import default_name, read_question, written_question


def read(expression, within="9 days", where=None, by=None):
    return read_question(expression, within, where, by)


@pytest.mark.parametrize(
    ("expression", "table", "aggregate", "more"),
    [
        ("count(orders) = 0", "orders", "count", {"is": {"eq": 0}}),
        (" COUNT ( orders )<>0 ", "orders", "count", {"is": {"ne": 0}}),
        ("sum(orders.total)", "orders", "sum", {"column": "total"}),
        ("min(Order Lines . Unit Price) <= -1.5", "Order Lines", "min", {"column": "Unit Price", "is": {"lte": -1.5}}),
        ('max("a.b (""c"")"."sum where due")', 'a.b ("c")', "max", {"column": "sum where due"}),
    ],
)
def test_an_expression_becomes_an_outcome(expression, table, aggregate, more):
    assert read(expression) == {"table": table, "aggregate": aggregate, "within": "9 days", **more}


@pytest.mark.parametrize(
    ("arguments", "mend"),
    [
        (["orders = 0"], 'as in "count(orders) = 0"'),
        (["count(orders"], 'as in "count(orders) = 0"'),
        (["avg(orders.total)"], "Write mean for avg"),
        (["median(orders.total)"], "count, sum, mean, min, max"),
        (["count(*)"], "Write count(TABLE)"),
        (["sum()"], "Write sum(TABLE.COLUMN)"),
        (["sum(shop.orders.total)"], "double quotes"),
        (["count(orders.id)"], "write count(orders)"),
        (["sum(total)"], "the table and its column"),
        (["count(orders where paid) = 0"], "--where"),
        (["count(orders) => 1"], ">= with a number"),
        (["count(orders) = nan"], ">= with a number"),
        (["count(orders) > 1 and count(orders) < 5"], ">= with a number"),
        (["count(orders)", "90"], 'such as "90 days"'),
        (["count(orders)", "9 days", "state = 'paid'"], "Give a JSON object"),
    ],
)
def test_an_error_says_what_to_write(capsys, arguments, mend):
    with pytest.raises(SystemExit):
        read(*arguments)
    assert mend in capsys.readouterr().err


def test_each_question_has_a_name_of_its_own_and_is_written_back():
    churn = read("count(orders) = 0", "90 days")
    assert default_name(churn) == "count-orders-eq-0-90-days"
    others = [read("sum(a.b) > 1"), read("sum(a.b) > -1"), read("sum(a.b) > 1", where='{"c": 1}', by="source")]
    assert len(set(map(default_name, others))) == 3
    assert written_question(others[2]) == 'sum(a.b) > 1 where {"c": 1} by source within 9 days'
