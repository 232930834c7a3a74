"""Which runs are versions of which."""

import pytest

from longdive.client.cli.format import closing_lines, status_lines
from longdive.client.status import result_of
from longdive.client.versions import diff_of, versions_of
from longdive.core.errors import UsageError
from tests.support.stored_reports import stored_run


def make(store, *runs):
    for run in runs:
        stored_run(store, *run.split())


def numbers(store, id):
    return {one.id: one.version for one in versions_of(store, id).versions}


def test_only_a_revision_or_a_refresh_with_a_report_is_a_newer_version(store):
    make(
        store,
        "a",
        "asks follow-up a",
        "going revise a running",
        "lost revise a failed",
        "off refresh a cancelled",
    )
    first = result_of(store, "a")
    assert (first.newer_version, first.children) == (None, ["asks", "going", "lost", "off"])

    make(store, "b revise a", "c refresh b partial", "branch revise a", "asks2 revise asks")

    assert [result_of(store, id).newer_version for id in ("a", "c", "branch", "asks")] == [
        *("branch", "branch", None, "asks2")
    ]
    assert numbers(store, "c") == {
        "a": 1,
        "going": None,
        "lost": None,
        "off": None,
        "b": 2,
        "c": 3,
        "branch": 4,
    }
    assert [one.id for one in versions_of(store, "c").follow_ups] == ["asks"]
    asked = versions_of(store, "asks2")
    assert (asked.follows.id, asked.previous, numbers(store, "asks2")) == (
        "a",
        "asks",
        {"asks": 1, "asks2": 2},
    )
    for lines in status_lines, closing_lines:
        said = " ".join(" ".join(lines(result_of(store, "b"))).replace(":", "").split())
        assert "Starts from a Led to c Newer version branch" in said


def test_versions_stay_linked_past_deleted_runs(store):
    make(store, "a", "b revise a", "c revise b", "d refresh c", "e revise a")
    store.delete_run("c")
    store.delete_run("b")

    last = result_of(store, "d")
    assert (last.parent, last.earlier, result_of(store, "a").children) == ("c", "a", ["d", "e"])
    assert (
        store.runs.get("d").parent_id == "c"
    )  # So it takes over nothing from a run that it did not start from.
    assert diff_of(store, "d", None).old.id == "a"
    assert "Starts from: c (deleted; before it, a)" in closing_lines(last)

    store.delete_run("a")
    make(store, "a", "f revise a")  # Another question under the same id.
    assert (numbers(store, "d"), numbers(store, "a")) == ({"d": 1, "e": 2}, {"a": 1, "f": 2})


def test_the_revisions_of_a_deleted_follow_up_are_no_versions_of_the_first_report(store):
    make(store, "a", "asks follow-up a", "b revise asks", "c revise b", "d revise asks", "more follow-up b")
    store.delete_run("asks")
    store.delete_run("b")

    assert (numbers(store, "a"), numbers(store, "c")) == ({"a": 1}, {"c": 1, "d": 2})
    assert (versions_of(store, "c").follows.id, versions_of(store, "c").previous) == ("a", None)
    assert numbers(store, "more") == {"more": 1}


def test_a_comparison_goes_from_the_older_to_the_newer_or_says_what_it_lacks(store):
    make(store, "a", "b revise a", "going revise b running", "other", "task quick other")

    assert {(d.old.id, d.new.id) for d in (diff_of(store, "a", "b"), diff_of(store, "b", "a"))} == {
        ("a", "b")
    }
    assert result_of(store, "other").children == []
    with pytest.raises(UsageError, match="Its newest version is b"):
        diff_of(store, "a", None)
    with pytest.raises(UsageError, match="going has no report"):
        diff_of(store, "going", None)
