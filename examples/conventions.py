"""Draws how the libraries' nearest and bicubic differ on one small input."""

import sys

import numpy as np
import tenscale as ts
from matplotlib.figure import Figure

LIBRARIES = {
    "tenscale": ("nearest", "cubic"),
    "PyTorch": ("torch.nearest", "torch.bicubic"),
    "Pillow": ("pillow.nearest", "pillow.bicubic"),
    "OpenCV": ("opencv.nearest", "opencv.cubic"),
    "ONNX": ("onnx.nearest", "onnx.cubic"),
    "Paddle v2, corners": ("paddle_v2.nearest,align_corners", "paddle_v2.bicubic,align_corners"),
    "TensorFlow v1": ("tensorflow_v1.nearest", "tensorflow_v1.bicubic"),
}


def main(path: str) -> None:
    x = np.float32([[0, 1, 0.2, 0.8], [0.7, 0.1, 1, 0], [0.3, 0.9, 0, 0.6], [1, 0, 0.5, 0.2]])
    figure = Figure((10.5, 5), layout="constrained")
    columns = figure.subplots(3, len(LIBRARIES), subplot_kw={"xticks": [], "yticks": []}).T
    for panels, (library, methods) in zip(columns, LIBRARIES.items(), strict=True):
        nearest, cubic = (ts.resize(x, (10, 10), method) for method in methods)
        panels[0].set_title(library, fontsize=10)
        panels[0].imshow(nearest, "gray", vmin=0, vmax=1)
        panels[1].imshow(cubic, "gray", vmin=0, vmax=1)
        shown = panels[2].imshow(
            cubic - ts.resize(x, (10, 10), "cubic"), "RdBu", vmin=-0.3, vmax=0.3
        )
    for panel, label in zip(
        columns[0], ("nearest, 4 to 10", "bicubic", "minus tenscale's"), strict=True
    ):
        panel.set_ylabel(label)
    figure.colorbar(shown, ax=columns[-1][2])
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "docs/images/conventions.png")
