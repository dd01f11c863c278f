"""Imported first by a worker's fork server, so that no task that is forked from it can take memory on a GPU.

Work on the CPU would otherwise do so too: torch's optimisers open a CUDA context wherever there is a card.
"""

import os

os.environ["CUDA_VISIBLE_DEVICES"] = ""
