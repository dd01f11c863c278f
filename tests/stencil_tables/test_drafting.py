import gzip
import random

import pytest

from stencil_tables import TableError, draft_mapping, parse_mapping, read_tables, write_mapping
from tests.stencil_tables.helpers import as_csv, drafted_reading, edges_of, relations_of


def film_rows():
    rng = random.Random(0)
    header = ["movie_id", "title", "director_name", "actor_1", "actor_2", "keywords", "minutes", "rating", "genres"]
    rows = [
        [
            f"m{number}",
            f"Film {number}",
            f"Director {rng.randrange(20)}",
            *(f"Actor {actor}" for actor in rng.sample(range(30), 2)),
            "|".join(rng.sample(["sea", "war", "love", "heist"], 2)),
            rng.randrange(80, 120),
            rng.choice(["PG", "R"]),
            "|".join(rng.sample(["Drama", "Crime", "Comedy"], 2)),
        ]
        for number in range(80)
    ]
    return [header, *rows]


FILMS = film_rows()
WIDE = {
    "type": "movie",
    "id": "movie_id",
    "name": "title",
    "links": {"director": "director_name", "actor": ["actor_1", "actor_2"]},
    "features": ["keywords", "minutes", "rating"],
    "attributes": ["keywords", "minutes", "rating"],
    "label": "genres",
    "split": {"keywords": "|", "genres": "|"},
}
PLAYS = [(f"u{number % 9}", f"a{number % 7}", number * 50 + 1) for number in range(40)]


@pytest.fixture
def draft(write):
    """A draft, which must also be one that reads its files."""

    def draft(contents, **options):
        files = write(contents)
        drafted = draft_mapping(files, **options)
        assert read_tables(parse_mapping(write_mapping(drafted)), files).graph.edge_count
        return drafted

    return draft


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("movies.csv", as_csv(FILMS)),
        ("movies.csv", "\ufeffOur films\n\n" + as_csv(FILMS, delimiter=";")),
        ("movies.tsv.gz", gzip.compress(as_csv(FILMS, delimiter="\t").encode())),
        ("movies.parquet", {name: list(cells) for name, *cells in zip(*FILMS, strict=True)}),
    ],
    ids=["csv", "spreadsheet", "gzip", "parquet"],
)
def test_a_wide_table_is_drafted(draft, file, content):
    assert draft({file: content}, label="genres") == {"target": "movie", "tables": [{"file": file, **WIDE}]}


@pytest.mark.parametrize("label", FILMS[0][1:])
def test_the_label_is_never_a_link_or_a_feature(draft, label):
    table = parse_mapping(draft({"movies.csv": as_csv(FILMS)}, label=label.upper())).tables[0]
    assert table.label == label
    assert label not in table.training_columns


def test_a_column_called_label_is_the_label(draft):
    table = parse_mapping(draft({"movies.csv": as_csv(FILMS).replace("rating", "Label")})).tables[0]
    assert (table.label, "Label" in table.training_columns) == ("Label", False)


def test_a_table_of_labels_gives_no_edges(draft):
    labels = as_csv([("movie_id", "genres"), *((row[0], genre) for row in FILMS[1:] for genre in row[-1].split("|"))])
    drafted = draft({"movies.csv": as_csv(row[:-1] for row in FILMS), "movie_genres.csv": labels}, label="genres")
    assert drafted["tables"][1] == {"file": "movie_genres.csv", "type": "movie", "id": "movie_id", "label": "genres"}


@pytest.mark.parametrize(
    "rows",
    [
        [("user", "artist", "plays"), *PLAYS],
        [("plays", "user", "artist", "date"), *((plays, user, artist, "2020-01-01") for user, artist, plays in PLAYS)],
    ],
)
def test_an_edge_table_is_drafted_with_damped_counts(draft, rows):
    assert draft({"log.csv": as_csv(rows)}, target="artist") == {
        "target": "artist",
        "predict": "user-artist",
        "tables": [{"file": "log.csv", "source": "user", "target": "artist", "weight": "plays", "damp": "log1p"}],
    }


@pytest.mark.parametrize("end", ["\n", "\t\n"])
def test_files_with_no_header_are_known_by_their_names(draft, end):
    tables = {
        "author.txt": [(number, f"Name {number}") for number in range(10)],
        "author_label.txt": [(number, number % 2) for number in range(10)],
        "paper_author.txt": [(number // 2, number % 10) for number in range(30)],
        "author_author.txt": [(number % 5, number % 7) for number in range(30)],
    }
    mapping = parse_mapping(
        draft({name: as_csv(rows, delimiter="\t").replace("\n", end) for name, rows in tables.items()})
    )
    assert (mapping.target, mapping.tables[0].name, mapping.tables[1].label) == ("author", "name", "label")
    assert [table.types for table in mapping.tables] == [["author"], ["author"], ["paper", "author"], ["author"] * 2]


def test_ends_are_typed_by_the_ids_that_they_hold(draft):
    people = as_csv([("id", "name"), *((f"p{number}", f"Name {number}") for number in range(10))])
    pairs = as_csv([("from", "to"), *((f"p{number % 10}", f"p{number % 7}") for number in range(30))])
    _, first, second = parse_mapping(draft({"users.csv": people, "follows.csv": pairs, "blocks.csv": pairs})).tables
    assert first.types == second.types == ["user", "user"]
    assert first.relation != second.relation


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_the_start_of_a_file_is_enough(write, pack):
    files = write({"movies.csv": pack(as_csv(FILMS).encode())[:-40]})
    assert draft_mapping(files, label="genres")["tables"] == [{"file": "movies.csv", **WIDE}]


def test_the_encoding_is_asked_for_and_kept(draft):
    contents = {"movies.csv": as_csv(FILMS).replace("Film 3,", "Café,").encode("cp1252")}
    with pytest.raises(TableError, match=r"'movies\.csv', row 5: .* is not utf-8 text"):
        draft(contents)
    assert draft(contents, encoding="cp1252")["encoding"] == "cp1252"


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ({}, {}, "no files"),
        ({"t.csv": "a,b\n"}, {}, "no rows to draft from"),
        ({"t.csv": as_csv(FILMS)}, {"label": "genre"}, "Did you mean 'genres'"),
    ],
)
def test_what_cannot_be_drafted_is_refused(write, contents, options, message):
    with pytest.raises(TableError, match=message):
        draft_mapping(write(contents), **options)


@pytest.mark.parametrize(("like", "dislike"), [("1", "-1"), ("1", "0"), ("true", "false"), ("like", "dislike")])
def test_a_dislike_is_not_a_link_like_any_other(write, like, dislike):
    rows = [(f"u{n % 5}", f"i{n % 7}", like if n % 3 else dislike) for n in range(35)]
    files = write({"votes.csv": as_csv([("user_id", "item_id", "rating"), *rows])})
    reading = drafted_reading(files)
    number = [one.name for one in reading.graph.relations].index("like") if like == "like" else 0
    assert set(edges_of(reading, number)) == {(user, item) for user, item, verdict in rows if verdict == like}
    assert draft_mapping(files)["predict"] == ("user-[like]->item" if like == "like" else "user-item")


def test_a_log_counts_its_repeats_and_has_times(draft):
    rows = [(f"u{n % 2}", f"i{n % 3}", f"2024-03-{1 + n % 28:02}") for n in range(60)]
    (entry,) = draft({"log.csv": as_csv([("user_id", "item_id", "at"), *rows])})["tables"]
    assert (entry["count_repeats"], entry["damp"], entry["time"]) == (True, "log1p", "at")


def test_an_event_with_an_id_of_its_own_is_no_node(write):
    rows = [(n, n % 9, n % 7, n % 4, n % 2, n % 11) for n in range(100)]
    results = as_csv([("resultId", "raceId", "driverId", "teamId", "statusId", "laps"), *rows])
    graph = drafted_reading(write({"results.csv": results})).graph
    assert set(relations_of(graph)) == {"race to driver", "race to team", "driver to team"}


GIVEAWAYS = {
    "shelf": lambda n: f"S{n % 4}",
    "genre_code": lambda n: n % 4 * 10,
    "shelf_id": lambda n: n % 8,
    "path": lambda n: f"books/genre{n % 4}/{n % 50}",
    "score": lambda n: n % 4 + n / 1000,
}
NOISE = {
    "phone": lambda n: 5550100 + n,
    "contact": lambda n: f"u{n}@example.org",
    "Billing Address": lambda n: f"{n} Long Main Street",
    "zip_code": lambda n: 10_000 + n % 5,
    "external_id": lambda n: 7 * n,
    "password_hash": lambda n: n % 3,
}


@pytest.mark.parametrize("column", GIVEAWAYS | NOISE)
def test_noise_and_giveaways_are_left_out_with_a_comment(draft, column):
    rows = [(n, f"Author {n % 31}", n * 7 % 23, f"genre{n % 4}", (GIVEAWAYS | NOISE)[column](n)) for n in range(200)]
    drafted = draft({"books.csv": as_csv([("id", "author", "pages", "genre", column), *rows])}, label="genre")
    assert parse_mapping(drafted).tables[0].training_columns == ["author", "pages"]
    (comment,) = (line for line in write_mapping(drafted).splitlines() if column in line)
    assert comment.startswith(
        "# Left out, since it gives the label" if column in GIVEAWAYS else "# Left out, since it is"
    )


def test_a_name_cannot_break_out_of_a_comment(draft):
    drafted = draft(
        {
            "a\ntarget: x\u2028.csv": as_csv(
                [("id", "tag", "phone\n- file: b"), *((n, n % 2 * "x" + "y", n) for n in range(9))]
            )
        }
    )
    assert parse_mapping(write_mapping(drafted)) == parse_mapping(drafted)


def test_a_rare_class_is_given_away_by_a_column_filled_only_for_it_and_by_no_other(write):
    rng = random.Random(0)
    rows = [(n, n % 90, rng.choice("NSEW"), "" if n % 100 else n, n % 100 == 0) for n in range(1000)]
    files = write({"accounts.csv": as_csv([("id", "shop_id", "region", "refunded", "fraud"), *rows])})
    draft = draft_mapping(files, label="fraud")
    assert draft["tables"][0]["features"] == ["region"]
    assert "gives the label 'fraud' away: 'refunded'." in write_mapping(draft)
