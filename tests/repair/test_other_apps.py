"""OpenCode's doctor and repairs leave the sessions of other apps alone."""

import pytest

from opencode_introspect import History, apps
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.errors import NoDataError


class StoreOfAnotherApp(DatabaseSource):
    app = "another-app"


@pytest.fixture
def another_app(home, monkeypatch):
    """A second app, whose store is full of sessions that OpenCode does not have."""
    path = home.path / "another-app"
    home.unpack("1.19.6").data.rename(path)
    find_installed = apps.find_installed

    def find_both(watched):
        found = find_installed(watched)
        store = StoreOfAnotherApp("another-app:store", str(path / "opencode.db"))
        return found._replace(sources=[*found.sources, store], live=found.live or store.name)

    monkeypatch.setattr(apps, "find_installed", find_both)


def test_another_apps_sessions_are_not_missing_from_opencode(home, another_app):
    home.with_empty_database()

    with History.open() as history:
        diagnosis = history.doctor()
        plan = history.recover()

    assert [store.path for store in diagnosis.stores] == [str(home.database)]
    assert not diagnosis.has_errors
    assert plan.actions == []


def test_a_user_of_only_another_app_has_not_lost_a_database(another_app):
    with History.open() as history, pytest.raises(NoDataError):
        history.doctor()
