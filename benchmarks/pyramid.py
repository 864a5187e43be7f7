"""Times `tenscale pyramid` under a cap on memory, beside a plain Dask copy and ngff-zarr.

Run it as `python -m benchmarks.pyramid`. It needs the `dask` extra, ngff-zarr, and free disk
space of about twice the array's size.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from math import prod
from pathlib import Path

MEMORY_CAP = 1_500_000_000
LARGE, SMALL = (1000, 2000, 2000), (500, 1000, 1000)

# Each runs in a process of its own, so that its peak memory is its own.
MAKE_VOLUME = """
import sys, numpy as np, zarr
from tenscale._pyramid.stages import compressor
shape = tuple(map(int, sys.argv[2:]))
layout = dict(shape=shape, dtype="u2", chunks=(128,) * 3, dimension_names=tuple("zyx"))
volume = zarr.create_array(sys.argv[1], **layout, compressors=compressor())
noise = np.random.default_rng(0).integers(0, 64, (128, 128, shape[2]), "u2")
for z in range(0, shape[0], 128):
    for y in range(0, shape[1], 128):
        volume[z : z + 128, y : y + 128] = noise[: shape[0] - z, : shape[1] - y] + z + y
"""
TENSCALE = """
import sys
from tenscale._cli.main import main
sys.exit(main(["pyramid", *sys.argv[1:]]))
"""
DASK_COPY = """
import sys, dask.array as da, zarr
from tenscale._pyramid.stages import compressor
x = da.from_zarr(sys.argv[1])
layout = dict(shape=x.shape, dtype=x.dtype, chunks=x.chunksize)
x.store(zarr.create_array(sys.argv[2], **layout, compressors=compressor()), lock=False)
"""
NGFF_ZARR = """
import sys, dask.array as da, ngff_zarr as nz
from tenscale._pyramid.stages import compressor
image = nz.to_ngff_image(da.from_zarr(sys.argv[1]), dims=("z", "y", "x"))
levels = nz.to_multiscales(image, [2, 4], nz.Methods.ITKWASM_BIN_SHRINK, chunks=128, cache=False)
nz.to_ngff_zarr(sys.argv[2], levels, version="0.5", compressors=[compressor()])
"""


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


def measure(script: str, source: Path, capped: bool) -> tuple[float, int]:
    """Return the seconds and the peak resident bytes of one run, start-up included."""
    output = source.with_name("out.zarr")
    command = [sys.executable, "-c", script, str(source), str(output)]
    start = time.perf_counter()
    process = subprocess.Popen(command, preexec_fn=cap_memory if capped else None)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, peak = time.perf_counter() - start, usage.ru_maxrss * 1024
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode or (capped and peak > MEMORY_CAP):
        sys.exit(f"this ended with status {process.returncode} and a peak of {peak} bytes:{script}")
    shutil.rmtree(output)
    return seconds, peak


def compare(
    shape: tuple[int, ...], scripts: dict[str, str], place: Path | None, capped: bool
) -> None:
    size = 2 * prod(shape)
    with tempfile.TemporaryDirectory(dir=place) as folder:
        source = Path(folder) / "in.zarr"
        subprocess.run([sys.executable, "-c", MAKE_VOLUME, source, *map(str, shape)], check=True)
        for name, script in scripts.items():
            seconds, peak = measure(script, source, capped)
            figures = f"{seconds:.1f} | {size / seconds / 1e6:.0f} | {peak / 1e6:.0f}"
            print(f"| {size / 1e9:g} GB | {name} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="where to put the temporary arrays")
    parser.add_argument("--small", action="store_true", help="leave out the 8 GB array")
    parser.add_argument("--cores", type=int, default=2, help="memory grows with them (default: 2)")
    given = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: given.cores])
    versions = [f"{name} {version(name)}" for name in ("dask", "zarr", "ngff-zarr")]
    print(f"{len(os.sched_getaffinity(0))} cores, {', '.join(versions)}\n")
    print("| Input | Job | Seconds | MB/s | Peak memory, MB |\n|---|---|--:|--:|--:|", flush=True)
    scripts = {"`tenscale pyramid`": TENSCALE, "Dask copy": DASK_COPY}
    if not given.small:
        compare(LARGE, scripts, given.folder, capped=True)
    compare(SMALL, scripts | {"ngff-zarr": NGFF_ZARR}, given.folder, capped=False)


if __name__ == "__main__":
    main()
