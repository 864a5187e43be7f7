"""Reads and writes NIfTI. A raster has the file's axes in reverse, so that x is last."""

import gzip
import zlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError
from numpy.typing import NDArray

from .metadata import PLACEMENT
from .raster import Axis, Meaning, Raster, Report, Window, named
from .resampling import rounded
from .units import UNIT_OF_SYMBOL

SLICE_TIMING = ("slice_code", "slice_start", "slice_end", "slice_duration")


@dataclass(frozen=True)
class Placement:
    """The source's header, and how much the voxels have grown along x, y and z since."""

    header: Any
    growth: tuple[float, ...] = (1, 1, 1)

    def rescaled(self, growth: Mapping[str, float]) -> "Placement":
        factors = (old * growth.get(name, 1) for name, old in zip("xyz", self.growth, strict=True))
        return replace(self, growth=tuple(factors))

    def header_for(self, shape: Sequence[int]) -> Any:
        """Return the header of a grid with the same centre. Each transform keeps its own world."""
        header = self.header.copy()
        old, new = (np.array([*s, 1][:3]) for s in (header.get_data_shape(), shape))
        to_old = np.diag([*self.growth, 1.0])
        to_old[:3, 3] = (old - 1 - (new - 1) * self.growth) / 2
        if header["qform_code"]:
            # The quaternion stays as it is, because it would not survive a round trip exactly.
            origin = (header.get_qform() @ to_old)[:3, 3]
            header["qoffset_x"], header["qoffset_y"], header["qoffset_z"] = origin
        if header["sform_code"]:
            header.set_sform(header.get_sform() @ to_old, int(header["sform_code"]))
        header["pixdim"][1:4] *= self.growth
        return header


def _open(path: Path) -> Any:
    try:
        image = nibabel.load(path)
    except (ImageFileError, HeaderDataError, zlib.error) as error:
        raise ValueError(f"not a valid NIfTI file ({error})") from None
    if not isinstance(image, nibabel.Nifti1Image) or len(image.shape) < 2:
        raise ValueError("it holds values on a surface or along one axis, and not a grid of voxels")
    if image.get_data_dtype().kind not in "iuf":
        kind = image.header.get_value_label("datatype")
        raise ValueError(f"its voxels are {kind}; they must be integers or real numbers")
    return image


def _read_window(path: Path, dtype: np.dtype[Any], window: Window) -> NDArray[Any]:
    return np.asarray(_open(path).dataobj[window[::-1]], dtype).T


def _axes(image: Any) -> list[Axis]:
    space_unit, time_unit = map(UNIT_OF_SYMBOL.get, image.header.get_xyzt_units())
    # Where `pixdim` disagrees with the transform, the transform says where the voxels are.
    spacing = np.linalg.norm(image.affine[:3, :3], axis=0).tolist()
    axes = [Axis(name, "space", space_unit, s) for name, s in zip("xyz", spacing, strict=True)]
    axes += [Axis("t", "time", time_unit, float(image.header["pixdim"][4]) or 1.0), named("c")]
    return [*axes, Axis(), Axis()][: len(image.shape)][::-1]


def read(path: Path) -> list[Raster]:
    """Scaled values are read as what they stand for, so that they are right in any format."""
    image = _open(path)
    scaling = {"slope": image.dataobj.slope, "inter": image.dataobj.inter}
    is_scaled = scaling != {"slope": 1, "inter": 0}
    dtype = np.dtype(float) if is_scaled else image.get_data_dtype().newbyteorder("=")
    shape = image.shape[::-1]
    raster = Raster(
        shape,
        dtype,
        _axes(image),
        partial(_read_window, path, dtype),
        grain=(*[1] * (len(shape) - 3), *shape[-3:]),
        meaning=Meaning(is_labels=image.header.get_intent()[0] == "label"),
        metadata={PLACEMENT: Placement(image.header)},
        encoding={"NIfTI": scaling} if is_scaled else {},
    )
    return [raster]


def _image(raster: Raster, report: Report) -> Any:
    if (placement := raster.metadata.get(PLACEMENT)) is None:
        raise ValueError("NIfTI needs a scan's place in the world, which only a NIfTI input has")
    voxels = raster.load().T
    header = placement.header_for(voxels.shape)
    slice_axis = header.get_dim_info()[2]
    if header["slice_code"] and placement.growth[2 if slice_axis is None else slice_axis] != 1:
        report("left out: the slices' timing, which does not hold for the new slices")
        for field in SLICE_TIMING:
            header[field] = 0
    if scaling := raster.encoding.get("NIfTI"):
        voxels = rounded((voxels - scaling["inter"]) / scaling["slope"], header.get_data_dtype())
    is_version_2 = isinstance(header, nibabel.Nifti2Header)
    kind: Any = nibabel.Nifti2Image if is_version_2 else nibabel.Nifti1Image
    try:
        image = kind(voxels, None, header)
    except HeaderDataError as error:
        raise ValueError(f"NIfTI-1 cannot store the result ({error})") from None
    # With a scaling of its own, nibabel writes the values as they are.
    image.header.set_slope_inter(**(scaling or {"slope": 1, "inter": 0}))
    return image


def write(
    rasters: Sequence[Raster],
    file: BinaryIO,
    quality: int | None,
    report: Report,
    is_compressed: bool,
) -> None:
    (raster,) = rasters
    image = _image(raster, report)
    # nibabel compresses at level 1 too.
    with gzip.GzipFile("", "wb", 1, file, mtime=0) if is_compressed else nullcontext(file) as out:
        image.to_stream(out)
