import torch
from torch import nn

from stencil_core.model.optimizer import AdamW, Group


def test_it_takes_the_steps_of_torchs_own_adamw():
    start = torch.linspace(-1, 2, 5)
    ours, theirs = nn.Parameter(start.clone()), nn.Parameter(start.clone())
    optimizers = AdamW(Group([ours], 0.1, 0.3)), torch.optim.AdamW([theirs], 0.1, weight_decay=0.3)
    for _ in range(5):
        for weight, optimizer in zip((ours, theirs), optimizers, strict=True):
            weight.grad = weight.detach().cos()
            optimizer.step()
    torch.testing.assert_close(ours, theirs)
