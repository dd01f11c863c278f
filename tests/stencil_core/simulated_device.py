"""A second device for machines that have none. Its tensors hold real values, and it refuses what CUDA refuses.

`install` changes torch for the whole process and cannot be undone, so only a process of its own may call it, before its
first backward pass. The arithmetic is the CPU's: this says nothing of CUDA's kernels, rounding, streams or memory.
"""

import torch
from torch import Tensor
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing

NAME = "simulated"
CPU = torch.device("cpu")

aten = torch.ops.aten
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_TAKE_HOST_SCALARS = {aten.fill_, aten.masked_fill, aten.masked_fill_, aten.index_fill_}
_EAGER = {aten._conj.default: aten._conj_physical.default}
"""A `DeviceTensor` has no flag for a conjugate that is still to be taken."""

_HostGenerator, _asarray, _sparse_csr_tensor = torch.Generator, torch.asarray, torch.sparse_csr_tensor
_kept = []
_generators = {}
"""The device's, by address: an operator is handed a new Python object for its generator."""


class DeviceTensor(Tensor):
    """It tells torch that it is on the device, and keeps its values in `held`, on the CPU."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        is_dense = held.layout == torch.strided
        places = {"strides": held.stride(), "storage_offset": held.storage_offset()} if is_dense else {}
        tensor = Tensor._make_wrapper_subclass(cls, held.shape, dtype=held.dtype, device=f"{NAME}:0", **places)
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _run(operator, args, kwargs or {})

    def __repr__(self):
        return f"DeviceTensor({self.held})"

    def __deepcopy__(self, memo):
        copied = self.detach().clone().requires_grad_(self.requires_grad)
        copied._is_param = isinstance(self, torch.nn.Parameter)
        return copied

    def tolist(self):
        return self.held.tolist()

    def numpy(self, *, force=False):
        if not force:
            raise TypeError(f"can't convert {self.device} device type tensor to numpy. Use Tensor.cpu() first.")
        return self.held.numpy().copy()


class Generator(_HostGenerator):
    """It takes the place of `torch.Generator`."""

    draws_as_the_cpu = False
    """CUDA draws other numbers from the same seed. A test that compares two trainings needs the same."""

    def __new__(cls, device="cpu"):
        return super().__new__(cls) if _is_simulated(device) else _HostGenerator(device)

    def __init__(self, device):
        _generators[self._cdata] = self

    @property
    def device(self):
        return torch.device(NAME)

    def manual_seed(self, seed):
        return super().manual_seed(seed if self.draws_as_the_cpu else seed + 1)


class _EveryOperator(TorchDispatchMode):
    """For those that are given no tensor of the device, such as `torch.zeros` and `Tensor.to`."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return _run(operator, args, kwargs or {})


def install():
    backend_registration._setup_privateuseone_for_python_backend(NAME, backend_module=_Backend())
    torch.autograd.set_multithreading_enabled(False)
    torch.Generator, torch.asarray, torch.sparse_csr_tensor = Generator, _strict_asarray, _csr_tensor

    # `torch.tensor` and `torch.as_tensor` pass by every mode, and reach these two.
    kernels = torch.library.Library("aten", "IMPL")
    kernels.impl("empty_strided", _empty_strided, "PrivateUse1")
    kernels.impl("_copy_from", _copy_from, "PrivateUse1")
    _kept.extend([kernels, _EveryOperator().__enter__()])


class _Backend(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.bfloat16]


def _run(operator, args, kwargs):
    """On the values that the tensors hold, once their devices are found to be in order."""
    wrappers = {id(leaf.held): leaf for leaf in _leaves(args, kwargs) if isinstance(leaf, DeviceTensor)}
    asked = kwargs.get("device")
    is_on_device = bool(wrappers) if asked is None else _is_simulated(asked)
    generator = kwargs.get("generator")
    if generator is not None and (generator._cdata in _generators) != is_on_device:
        raise RuntimeError(f"{operator} expected a generator of its own device")
    if not wrappers and not is_on_device:
        return operator(*args, **kwargs)

    _require_one_device(operator, args, kwargs)
    operator = _EAGER.get(operator, operator)
    if asked is not None:
        kwargs = kwargs | {"device": CPU}
    results = operator(*_mapped(_held, args), **{name: _mapped(_held, value) for name, value in kwargs.items()})
    if operator is aten.copy_.default:
        return args[0]
    if not is_on_device:
        return results
    if torch.Tag.inplace_view in operator.tags:
        return return_and_correct_aliasing(operator, args, kwargs, args[0])

    def wrapped(result):
        if not isinstance(result, Tensor):
            return result
        if operator._schema.is_mutable and id(result) in wrappers:
            assert wrappers[id(result)].shape == result.shape, f"{operator} resizes a tensor, which is not simulated"
            return wrappers[id(result)]
        return DeviceTensor(result)

    return _mapped(wrapped, results)


def _require_one_device(operator, args, kwargs):
    family = operator.overloadpacket
    if family in (aten.copy_, aten._to_copy):
        return
    takes_scalars = torch.Tag.pointwise in operator.tags or family in _TAKE_HOST_SCALARS
    if family in _INDEXING and isinstance(args[0], DeviceTensor):
        args, takes_scalars = (args[0], *args[2:]), True  # the indices may be on either
    written = kwargs.get("out", args[0]) if operator._schema.is_mutable else None
    for leaf in _leaves(args, kwargs):
        is_on_host = isinstance(leaf, Tensor) and not isinstance(leaf, DeviceTensor)
        if is_on_host and (leaf.ndim or not takes_scalars or leaf is written):
            raise RuntimeError(f"Expected all tensors to be on the same device, but {operator} found {NAME} and cpu")


def _strict_asarray(values, *, device=None, copy=None, **options):
    """As torch 2.11's, which leaves the device of an array only if it is told to copy."""
    if device is not None and _is_simulated(device) != isinstance(values, DeviceTensor) and not copy:
        raise ValueError(f"can't alias tensor from another device to '{device}'")
    return _asarray(values, device=device, copy=copy, **options)


def _csr_tensor(offsets, columns, values, size=None, *, device=None, **options):
    """On the device the matrix calls itself dense, but what it holds is sparse, and so are its operators."""
    parts = offsets, columns, values
    if not _is_simulated(device) and not any(isinstance(part, DeviceTensor) for part in parts):
        return _sparse_csr_tensor(*parts, size, device=device, **options)
    if device is None and not all(isinstance(part, DeviceTensor) for part in parts):
        raise RuntimeError("Expected all tensors to be on the same device, but a CSR matrix has parts on two")
    if offsets.dtype != columns.dtype:
        raise RuntimeError("The offsets and the columns of a CSR matrix must have the same dtype")
    return DeviceTensor(_sparse_csr_tensor(*map(_held, parts), size, **options))


def _empty_strided(size, stride, dtype=None, **_):
    return DeviceTensor(torch.empty_strided(size, stride, dtype=dtype))


def _copy_from(source, target, non_blocking=False):
    _held(target).copy_(_held(source))
    return target


def _leaves(args, kwargs):
    """This and `_mapped` are several times as fast as torch's pytrees."""
    for value in *args, *kwargs.values():
        yield from value if isinstance(value, list | tuple) else [value]


def _mapped(function, value):
    if isinstance(value, list | tuple):
        return type(value)(_mapped(function, item) for item in value)
    return function(value)


def _held(value):
    return value.held if isinstance(value, DeviceTensor) else value


def _is_simulated(device):
    return device is not None and torch.device(device).type == NAME
