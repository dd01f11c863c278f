"""PyG's ComplEx, with its own loader and loss, trained by Adagrad for a given time."""

import time
from itertools import chain, repeat

import numpy as np
import torch
from numpy.typing import NDArray
from torch_geometric.nn import ComplEx

from stencil_core.triples.index import Integers, TripleIndex


class PygComplEx:
    def __init__(self, index: TripleIndex, seconds: float, channels: int = 128, learning_rate: float = 0.1) -> None:
        torch.manual_seed(0)
        sources, hops, targets = map(torch.from_numpy, index.triples)
        self._model = ComplEx(index.entity_count, len(index.hops) // 2, channels, sparse=True)
        optimiser = torch.optim.Adagrad(self._model.parameters(), lr=learning_rate)
        loader = self._model.loader(sources, hops // 2, targets, batch_size=1000, shuffle=True)
        deadline = time.perf_counter() + seconds
        for batch in chain.from_iterable(repeat(loader)):
            optimiser.zero_grad()
            self._model.loss(*batch).backward()
            optimiser.step()
            if time.perf_counter() > deadline:
                break

    @torch.no_grad()
    def scores(self, sources: Integers, hop: int) -> NDArray[np.float32]:
        """`[sources, entities]`, as one product. PyG's own `test` takes one triple at a time, and only tails."""
        model = self._model
        entities = torch.complex(model.node_emb.weight, model.node_emb_im.weight)
        relation = torch.complex(model.rel_emb.weight, model.rel_emb_im.weight)[hop // 2]
        queries = entities[sources] * (relation.conj() if hop % 2 else relation)
        return np.asarray((queries @ entities.conj().T).real.numpy())
