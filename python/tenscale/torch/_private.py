"""The private names of PyTorch that tenscale uses. If one is missing, every call is handed back."""

from functools import reduce
from importlib import import_module
from typing import Any

import torch

#: The names that this PyTorch lacks.
missing: list[str] = []


def find(module: str, path: str, needed: bool = True) -> Any:
    """Return the object, or else a function that raises."""
    try:
        return reduce(getattr, path.split("."), import_module(module))
    except (ImportError, AttributeError):
        name = f"{module}.{path}"
        if needed:
            missing.append(name)

        def refuse(*arguments: object) -> None:
            raise RuntimeError(f"tenscale needs {name}, which PyTorch {torch.__version__} lacks")

        return refuse


_has_cuda = torch.version.cuda is not None

in_torch_func = find("torch", "_C._are_functorch_transforms_active")
torch_func_levels = find("torch", "_C._functorch.get_interpreter_stack")
TransformType = find("torch", "_C._functorch.TransformType")
dispatch_modes = find("torch", "_C._len_torch_dispatch_stack")
has_storage = find("torch", "_C._has_storage")
is_jit_tracing = find("torch", "_C._is_tracing")
is_profiling = find("torch", "_C._autograd._profiler_enabled")
is_autocasting = find("torch", "_C._is_any_autocast_enabled")
has_kernel = find("torch", "_C._dispatch_has_kernel_for_dispatch_key")
cross_entropy_loss = find("torch", "_C._nn.cross_entropy_loss")
FakeTensor = find("torch._subclasses.fake_tensor", "FakeTensor")
FunctionalTensor = find("torch._subclasses.functional_tensor", "FunctionalTensor")
CompileContext = find("torch._guards", "CompileContext")
CheckpointFrame = find("torch.utils.checkpoint", "_CheckpointFrame")
# These allocate a microsecond faster than torch.empty, which in deterministic mode also fills.
empty_on_cpu = find("torch", "_C._dynamo.guards._empty_strided_cpu")
empty_on_current_gpu = find("torch", "_C._dynamo.guards._empty_strided_cuda")
current_gpu = find("torch", "_C._cuda_getDevice", _has_cuda)
current_stream = find("torch", "_C._cuda_getCurrentRawStream", _has_cuda)

find("torch.autograd.forward_ad", "_current_level")
_forward_ad = vars(torch.autograd.forward_ad)


def in_forward_mode() -> bool:
    return _forward_ad.get("_current_level", 0) >= 0


def is_transforming() -> bool:
    return in_torch_func() or in_forward_mode()


def is_exporting() -> bool:
    # In PyTorch 2.11 the public function is true under torch.compile too, but its flag is not.
    return torch.compiler.is_exporting() and getattr(torch.compiler, "_is_exporting_flag", True)


def is_functionalizing() -> bool:
    return any(level.key() == TransformType.Functionalize for level in torch_func_levels() or ())
