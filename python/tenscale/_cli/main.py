"""The `tenscale` command."""

import argparse
from collections.abc import Sequence

from .. import info, methods
from . import identify, pyramid, resize
from .console import REFUSALS, complain


def list_methods(_: argparse.Namespace) -> int:
    for name, options in methods().items():
        print(f"{name:28}{' '.join(options)}".rstrip())
    return 0


def show_info(_: argparse.Namespace) -> int:
    facts = info()
    without_gpu = "none found" if facts["built_with_cuda"] else "not built with CUDA"
    print(f"version  {facts['version']}")
    print(f"CPU      {facts['instruction_set']}, {facts['threads']} threads")
    print(f"GPU      {', '.join(facts['gpus']) or without_gpu}")
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tenscale", description="Resize images and arrays.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    resize.configure(commands.add_parser("resize", help="resize images, stacks or .npy files"))
    identify.configure(commands.add_parser("identify", help="find the method that made a file"))
    pyramid.configure(commands.add_parser("pyramid", help="write a multiscale OME-Zarr"))
    commands.add_parser("methods", help="list methods and options").set_defaults(run=list_methods)
    commands.add_parser("info", help="describe the build and machine").set_defaults(run=show_info)
    parsed = parser.parse_args(arguments)
    try:
        return int(parsed.run(parsed))
    except REFUSALS as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        complain("interrupted")
        return 130
