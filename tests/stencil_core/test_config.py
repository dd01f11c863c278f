from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stencil_core import Config, ConfigError
from stencil_core.config import RANGES
from tests.stencil_core.helpers import json_values, refused


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        ({"temprature": 1}, ["unknown key 'temprature'", "Did you mean 'temperature'?"]),
        ({"cls": 1}, ["unknown key 'cls'"]),
        ({"preset": "best"}, ["config.preset", "'best'", "'paper'"]),
        ({"hardness": "PPR"}, ["config.hardness", "'ppr'", "'pe'", "'none'"]),
        ({"steps": 0}, ["config.steps", "'fast'"]),
        ({"early_stopping": 1}, ["config.early_stopping", "true or false"]),
        ({"steps": 1.5}, ["config.steps", "whole number"]),
        ({"steps": "10"}, ["config.steps", "whole number"]),
        ({"steps": True}, ["config.steps", "whole number"]),
        ({"temperature": float("nan")}, ["config.temperature", "nan"]),
        ({"seed": float("inf")}, ["config.seed", "inf"]),
        ({"dimensions": 10, "heads": 4}, ["config.dimensions (10)", "multiple", "config.heads (4)"]),
        ({"device": "gpu"}, ["config.device", "'cuda:N'"]),
        ({"device": "cpu\n"}, ["config.device"]),
    ],
)
def test_a_bad_setting_is_refused_by_name(options, parts):
    with refused(ConfigError, *parts):
        Config.create(**options)


@pytest.mark.parametrize("name", RANGES)
@pytest.mark.parametrize(("end", "step"), [(0, -1), (1, 1)])
def test_a_number_out_of_range_is_told_the_range(name, end, step):
    with refused(ConfigError, f"config.{name}", "from {} to {}".format(*RANGES[name])):
        Config.create(**{name: RANGES[name][end] + step})


def test_an_option_overrides_only_its_own_setting():
    assert asdict(Config.create(preset="paper", walks=9)) == asdict(Config.create(preset="paper")) | {"walks": 9}


@pytest.mark.parametrize(
    ("options", "stops"), [({}, True), ({"steps": 9}, False), ({"steps": 9, "early_stopping": True}, True)]
)
def test_steps_that_are_given_are_all_taken_unless_asked(options, stops):
    assert Config.create(**options).early_stopping is stops


def test_none_means_not_given():
    assert Config.create(preset=None, steps=None) == Config.create()


def test_a_whole_float_becomes_an_integer():
    assert repr(Config.create(steps=5.0).steps) == "5"


@pytest.mark.parametrize("dimensions", [2, 7, 10, 100, 101, 10.0])
def test_heads_fit_the_dimensions_unless_given(dimensions):
    assert dimensions % Config.create(dimensions=dimensions).heads == 0


@given(st.dictionaries(st.sampled_from(list(asdict(Config.create()))), json_values, max_size=2))
def test_any_json_gives_a_config_that_reads_back_or_a_config_error(options):
    try:
        config = Config.create(**options)
    except ConfigError:
        return
    assert Config.create(**asdict(config)) == config
