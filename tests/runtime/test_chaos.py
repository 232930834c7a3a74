"""A short round of bench/chaos, and one against a Longdive that is broken on purpose."""

import pytest

from bench.chaos.driver import parse, wreak
from bench.chaos.sabotage import SABOTAGES

pytestmark = [pytest.mark.postgres, pytest.mark.timeout(600)]


def test_no_invariant_breaks_under_each_kind_of_fault(tmp_path):
    assert wreak(parse(["--each-kind", "--at-once", "4"]), tmp_path) == []


def test_each_invariant_can_break(tmp_path):
    options = parse(
        ["--faults", "0", "--runs", "2", "--settle", "3", *(f"--sabotage={name}" for name in SABOTAGES)]
    )
    assert {invariant for invariant, _ in wreak(options, tmp_path)} == {
        "no run lost",
        "no command lost",
        "no cap passed",
        "no spend hidden",
        "no call paid again",
        "no prompt billed over 5 times",
        "no row doubled",
        "Temporal agrees",
    }
