"""Ranks a target's metapaths, and chooses among them, without labels. docs/metapaths.md gives the rule.

`candidates` lists the metapaths that the schema allows. `sketches` describes each node in a few columns, and samples
its neighbours. `scores` correlates the two, and `selection` takes the best that do not repeat each other.
"""

from stencil_core.graph.ranking.selection import Ranked, choose_metapaths, rank_metapaths

__all__ = ["Ranked", "choose_metapaths", "rank_metapaths"]
