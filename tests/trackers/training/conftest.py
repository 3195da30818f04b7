import pytest

from tests.trackers.training import generated


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    return generated.videos(tmp_path_factory.mktemp("videos"))


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    generated.frames(folder, ["a.jpg", "b.png", "more/c.JPG"])
    return folder
