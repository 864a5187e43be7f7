"""Runs one of nnU-Net's commands with tenscale enabled."""

import argparse
import sys
from importlib.metadata import entry_points

from . import enable, report


def main() -> object:
    parser = argparse.ArgumentParser(prog="python -m tenscale.nnunet", description=__doc__)
    parser.add_argument("command", help="such as nnUNetv2_predict")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the command's own arguments")
    given = parser.parse_args()
    commands = entry_points(group="console_scripts")
    if given.command not in commands.names:
        parser.error(f"no command {given.command} is installed; name one such as nnUNetv2_predict")
    sys.argv = [given.command, *given.arguments]
    with enable():
        status = commands[given.command].load()()
    for job, counts in report().items():
        notes = [f"{n} handed back ({reason})" for reason, n in counts["handed_back"].items()]
        if counts["served"] or notes:
            summary = ", ".join([f"{counts['served']} served", *notes])
            print(f"tenscale: {job}: {summary}", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())  # type: ignore[arg-type]
