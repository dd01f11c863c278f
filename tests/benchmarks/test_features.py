from benchmarks.timing.features import ByCommand, InLibrary, OverHttp, ThroughClient, feature_table
from benchmarks.timing.features.catalogue import FEATURES
from benchmarks.timing.features.measuring import Timing, time_features


class Faulty:
    def draft(self):
        raise RuntimeError("no tables")

    def neighbors(self, number):
        return number


def test_every_method_of_an_interface_is_a_feature_and_http_has_them_all():
    def methods(interface):
        return {name for name in vars(interface) if not name.startswith("_")}

    assert methods(OverHttp) == {feature.method for feature in FEATURES}
    assert all(methods(interface) <= methods(OverHttp) for interface in (ThroughClient, ByCommand, InLibrary))


def test_a_feature_that_fails_costs_only_its_own_cell():
    small = dict.fromkeys(FEATURES, Timing(0.25))
    large = dict.fromkeys(FEATURES, Timing(2.0))
    lines = feature_table(small, large, {"Faulty": time_features(Faulty())}).splitlines()
    assert "| Draft a mapping | 250 ms | 2.0 s | 8.0 | — | — | failed |" in lines
    assert next(line for line in lines if line.startswith("| Neighbours |")).endswith(" ms |")
