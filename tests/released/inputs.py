"""The synthetic graphs and tables of the recorded data folder."""

import random

TOPICS = ["databases", "learning", "graphics"]
GENRES = ["Comedy", "Drama|War", "Drama"]

FILMS_MAPPING = """
target: film
tables:
  - file: films.csv
    type: film
    id: id
    name: title
    links: {director: director, actor: cast}
    features: [year, country, tags, {plot: text}, {poster: vector}]
    label: genres
    split: {cast: "|", tags: "|", genres: "|"}
  - {file: views.csv, source: user, target: film, weight: minutes, damp: log1p}
"""

DATED_FILMS_MAPPING = """
target: film
predict: user-film
tables:
  - file: films.csv
    type: film
    id: id
    name: title
    links: {director: director, actor: cast}
    features: [year, country, tags, {plot: text}, {poster: vector}, {released: date}]
    attributes: [year, country, tags, released, in_stock]
    label: genres
    split: {cast: "|", tags: "|", genres: "|"}
  - {file: views.csv, source: user, target: film, weight: minutes, damp: log1p, time: day}
"""


def _near(rng, group, choices):
    """One of a group's own `choices`, or now and then another group's."""
    return (group if rng.random() < 0.8 else rng.randrange(3)) * choices + rng.randrange(choices)


def papers(numbers, *, features=True):
    rng = random.Random(numbers[0])
    ids = [f"p{number}" for number in numbers]

    def edges(relation, target_type, each, choices):
        pairs = {(f"p{n}", f"{target_type} {_near(rng, n % 3, choices)}"): 0 for n in numbers for _ in range(each)}
        source, target = map(list, zip(*pairs, strict=True))
        ends = {"source_type": "paper", "target_type": target_type, "source": source, "target": target}
        return ends | {"relation": relation, "weights": [rng.randint(1, 9) for _ in source]}

    links = [edges("written_by", "author", 3, 8), edges("published_in", "venue", 1, 2)]
    nodes = {
        "ids": ids,
        "names": [f"Paper №{number}" for number in numbers],
        "labels": [TOPICS[number % 3] if number % 7 else None for number in numbers],
    }
    if features:
        words = [{_near(rng, number % 3, 6) for _ in range(5)} for number in numbers]
        nodes["features"] = [[int(word in row) for word in range(18)] + [rng.gauss(50, 9)] for row in words]
    return {"nodes": {"paper": nodes}, "edges": links}


def dated_papers(numbers, *, features=True):
    """With attributes, and times on the edges to authors."""
    graph = papers(numbers, features=features)
    graph["nodes"]["paper"]["attributes"] = {
        "year": [2000 + number % 20 if number % 9 else None for number in numbers],
        "is_open": [number % 2 == 0 for number in numbers],
    }
    written_by = graph["edges"][0]
    written_by["times"] = [1_700_000_000 + 3600 * row for row in range(len(written_by["source"]))]
    return graph


def new_author():
    edges = {"source_type": "paper", "relation": "written_by", "target_type": "author"}
    return {"edges": [edges | {"source": ["p1", "p4", "p7"], "target": ["a/new"] * 3}]}


def film_tables(numbers):
    """The text of each file, by name. The films have a feature of every kind."""
    rng = random.Random(numbers[0])
    films, views = ["id,title,director,cast,year,country,tags,plot,poster,genres"], ["user,film,minutes"]
    for number in numbers:
        group = number % 3
        cells = [
            f"{number:03}",
            f"Film {number}",
            f"D{_near(rng, group, 3)}",
            "|".join(f"A{_near(rng, group, 6)}" for _ in range(3)),
            "" if number % 11 == 5 else str(1970 + 15 * group + rng.randrange(20)),
            f"C{_near(rng, group, 2)}",
            "|".join(f"t{_near(rng, group, 3)}" for _ in range(2)),
            " ".join(f"word{_near(rng, group, 6)}" for _ in range(5)),
            " ".join(f"{rng.gauss(axis == group, 0.5):.3f}" for axis in range(3)),
            GENRES[group],
        ]
        films.append(",".join(cells))
        views += [f"u{_near(rng, group, 5)},{number:03},{rng.randint(5, 120)}" for _ in range(3)]
    return {"films.csv": "\n".join(films) + "\n", "views.csv": "\n".join(views) + "\n"}


def dated_film_tables(numbers):
    """With dates, which are written day first, and a boolean."""
    tables = film_tables(numbers)
    header, *rows = tables["films.csv"].splitlines()
    films = [f"{header},released,in_stock"]
    for number, row in zip(numbers, rows, strict=True):
        released = f"{13 + number % 15}.{1 + number % 12:02}.{2000 + number % 20}"
        in_stock = "true" if number % 4 else "false"
        films.append(f"{row},{released},{in_stock}")

    header, *rows = tables["views.csv"].splitlines()
    # With fewer views, a recommender has too few to hold out, and trains no ranker.
    rng = random.Random(numbers[0])
    for number in numbers:
        rows += [f"u{_near(rng, number % 3, 8)},{number:03},{rng.randint(5, 120)}" for _ in range(4)]
    views = [f"{header},day"]
    for place, row in enumerate(rows):
        views.append(f"{row},2025-03-{1 + place * 11 % 28:02}")
    return {"films.csv": "\n".join(films) + "\n", "views.csv": "\n".join(views) + "\n"}


def as_files(tables):
    return [("files", table) for table in tables.items()]
