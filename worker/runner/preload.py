"""What a task's process imports before it has a task, so that no task pays for it."""

import gc
from importlib import import_module

from worker.tasks import KINDS

# The library imports a method only when it is asked for.
_METHODS = (f"stencil_core.model.{name}" for name in ("residual.fitting", "agreement.training", "paper.fitting"))

# torch.optim imports torch._dynamo on first use.
_LIBRARIES = "torch._dynamo", "torch_geometric", "stencil_service.first_uses"

for module in *_LIBRARIES, "worker.runner.child", *_METHODS, *KINDS:
    import_module(module)

gc.freeze()  # or a child's collector would visit every one of these objects, and so copy their pages
