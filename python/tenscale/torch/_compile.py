"""What torch.compile needs to be told. Importing this loads the compiler.

PyTorch keys its cache on disk by a graph that only names `F.interpolate`, whoever then serves it.
So a graph that tenscale serves gets a tag in its key, and is neither given to a program without
tenscale nor taken from one.
"""

import torch

from .. import _core
from .._arrays import tracing
from . import _private
from ._private import find

_TAG = f"+tenscale-{_core.version}"
_config = torch.compiler.config
_current_node = find("torch._dynamo.utils", "get_current_node")
_callbacks = find("torch._dynamo.callback", "callback_handler")
find("torch.compiler.config", "cache_key_tag")

tracing.declarers.append(torch.compiler.allow_in_graph)
torch.compiler.allow_in_graph(tracing.undeclared)


def _remove_tag(*unused: object) -> None:
    if _TAG in _config.cache_key_tag:
        _config.cache_key_tag = _config.cache_key_tag.replace(_TAG, "")


def claim_graph() -> bool:
    """Tell whether the graph being compiled has the tag, which it can get until its key is made."""
    if _private.missing:
        return False
    if _current_node() is not None and _TAG not in _config.cache_key_tag:
        _config.cache_key_tag += _TAG
        if _remove_tag not in _callbacks.end_callbacks:
            _callbacks.register_end_callback(_remove_tag)
    return _TAG in _config.cache_key_tag
