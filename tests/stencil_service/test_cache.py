import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from stencil_service.cache import Cache


def loads_for(requests, sizes, budget=100):
    cache, loaded = Cache(budget), []

    def load(key):
        loaded.append(key)
        return key.upper(), sizes[key]

    for key in requests:
        assert cache.get(key, lambda key=key: load(key)) == key.upper()
    return "".join(loaded)


def test_past_the_budget_the_least_recently_used_goes():
    assert loads_for("abacab", dict.fromkeys("abc", 40)) == "abcb"


def test_one_value_past_the_budget_is_kept_beside_small_ones():
    assert loads_for("asasbsa", {"a": 1000, "b": 1000, "s": 10}) == "asba"


def test_threads_share_one_load():
    cache = Cache(100)

    def load():
        time.sleep(0.05)
        return object(), 1

    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(lambda _: cache.get("key", load), range(4)))) == 1


def test_a_failed_load_is_tried_again():
    cache = Cache(100)
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: (1 / 0, 1))
    assert cache.get("key", lambda: ("value", 1)) == "value"


def test_what_is_costly_is_loaded_only_once_it_has_been_missed_often():
    cache = Cache(1000)
    assert [cache.get_if_frequent("a", 2, lambda: ("A", 10)) for _ in range(4)] == [None, None, "A", "A"]
