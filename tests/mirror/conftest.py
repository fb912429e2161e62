import pytest

from support.machines import Machine


@pytest.fixture
def shared(tmp_path):
    return tmp_path / "shared"


@pytest.fixture
def laptop(tmp_path, shared):
    return Machine(tmp_path / "laptop", shared)


@pytest.fixture
def desktop(tmp_path, shared):
    return Machine(tmp_path / "desktop", shared)
