import pytest
from tenscale._cli.main import main
from tenscale._pyramid import blocks, stages


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, with blocks so small that every level has seams."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stages, "CHUNK_LENGTHS", dict.fromkeys(range(4), 16))
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 14)
    monkeypatch.setattr(blocks, "LEAST_COPY_BYTES", 0)

    def run(arguments, status=0):
        assert main(["pyramid", *arguments.split()]) == status
        return capsys.readouterr().err

    return run
