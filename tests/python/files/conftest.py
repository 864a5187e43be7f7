import pytest
from tenscale._cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `tenscale resize` in an empty folder, and returns its messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result, messages = main(["resize", *arguments]), capsys.readouterr().err
        assert result == status, messages
        return messages

    return run
