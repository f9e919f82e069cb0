from pathlib import Path

import pytest
from weather.records import read, summary

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def march():
    return read(HERE.parent / "data" / "march.csv")


def test_read(march):
    assert march == {1: 4.5, 2: 7.0, 3: 6.5, 4: 2.0}


def test_summary(march):
    assert summary(march) == (HERE / "expected" / "march.txt").read_text()
