"""The cases that are compared with TensorFlow. Run this file, with TensorFlow, to record them."""

from pathlib import Path

import numpy as np
from sweeps import cases

RECORDING = Path(__file__).parent / "data" / "tensorflow.npz"
V2 = ["nearest", "bilinear", "bicubic", "area", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"]
METHODS = [
    *[f"tensorflow.{name}{option}" for name in V2 for option in ("", ",antialias")],
    *[f"tensorflow_v1.{name}{option}" for name in V2[:4] for option in ("", ",align_corners")],
    *[f"tensorflow_v1.{name},half_pixel_centers" for name in V2[:3]],
]


def samples(resize):
    """Keep the recording small: of each result, the first, the last and ten random values."""
    kept = []
    for case in cases(2, scales=False):
        y = np.asarray(resize(case.floats(*case.input), case.size)).ravel()
        kept.append(y[[0, -1, *case.rng.integers(len(y), size=10)]])
    return np.stack(kept)


def tensorflow(method):
    import tensorflow as tf

    name, *options = method.partition(".")[2].split(",")
    options = dict.fromkeys(options, True)
    if method.startswith("tensorflow."):
        return lambda x, size: tf.image.resize(x[..., None], size, name, **options)
    operator = getattr(tf.raw_ops, "Resize" + name.title().replace("Nearest", "NearestNeighbor"))
    return lambda x, size: operator(images=x[None, ..., None], size=size, **options)


if __name__ == "__main__":
    import tensorflow as tf

    results = {method: samples(tensorflow(method)) for method in METHODS}
    np.savez_compressed(RECORDING, version=tf.__version__, **results)
