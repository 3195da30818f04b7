import pytest

from harness import suites
from tests.store import making


@pytest.fixture
def imported(cli, tmp_path):
    """A user's suite, `clips`, with results imported as `mine`. Returns the stored run's folder."""
    clips = making.clips(tmp_path / "clips")
    making.release(tmp_path / "mine", suites.load(clips).sequences)
    assert cli("import", "mine", "--suite", clips).returncode == 0
    return tmp_path / "results" / "clips" / "mine"
