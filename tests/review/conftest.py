from itertools import count

import pytest

from support.stories import export, review


@pytest.fixture
def reviewed(tmp_path):
    """A function that reviews a session of some steps. It adds a final reply if there is none."""
    numbers = count()

    def of(*steps):
        ending = () if isinstance(steps[-1], str) else ("Here.",)
        return review(tmp_path / str(next(numbers)), export(*steps, *ending))

    return of
