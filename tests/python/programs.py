"""Runs a program in a process of its own."""

import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path


def output_of(code, *arguments, **environment):
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "program.py"
        script.write_text(textwrap.dedent(code))
        result = subprocess.run(
            [sys.executable, script, *arguments],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
