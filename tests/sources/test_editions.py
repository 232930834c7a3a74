"""What differs between editions of a text is read, with its date, and a copy counts once."""

import re
from datetime import date
from itertools import permutations

import pytest

from longdive.client.indexing import index_paths
from longdive.core.evidence import Note, Snapshot, Span
from longdive.core.report.types import Claim
from longdive.core.research.note_selection import merge_notes
from longdive.core.research.ranking import rank_passages
from longdive.core.sources.editions import drop_mirrors
from longdive.core.verification.verdict_marks import count_claims
from tests.support.earlier_runs import finished
from tests.support.loopback import Response
from tests.support.scripts.research import topic

QUESTION = "Are dogs allowed in the saloon of the Orvik ferry?"
ALLOWED = "Dogs are allowed in the saloon of the Orvik ferry."
BANNED = "Dogs are no longer allowed in the saloon of the Orvik ferry."
MUZZLED = "Dogs in the saloon of the Orvik ferry must wear a muzzle."
GOODS = "Bicycles Prams Trailers Kayaks Skis Crates Barrels Ladders Pianos Tents Sledges Nets Oars Tyres Logs Kegs"
TERMS = [f"{goods} are carried on the lower deck at the owner's own risk." for goods in GOODS.split()]


def edition(year, *last, first=(), name=None):
    return Snapshot(
        url=f"https://{name or year}.test/",
        title="Conditions of carriage",
        published=year and date(year, 3, 1),
        text="\n\n".join([*first, *TERMS, *last]),
    )


def read(snapshots, chars=10_000, **options):
    """Each sentence that is read, with the year of its source."""
    by_id = {snapshot.id: snapshot for snapshot in snapshots}
    return [
        (source.published and source.published.year, source.text[start:end])
        for passage in rank_passages(drop_mirrors(snapshots), [QUESTION], chars=chars, **options)
        for source in [by_id[passage.snapshot_id]]
        for start, end, _ in passage.sentences
    ]


def save(folder, year, *last):
    folder.mkdir(exist_ok=True)
    text = f"---\ntitle: Conditions of carriage\ndate: {year}-03-01\n---\n\n{edition(year, *last).text}\n"
    (folder / f"terms-{year}.md").write_text(text)
    return folder


def note(snapshot, quote):
    span = Span(start := snapshot.text.index(quote), start + len(quote))
    return Note(topic_id="t", snapshot_id=snapshot.id, spans=[span], quote=quote, point=quote)


def one_topic(model):
    model.on("plan", lambda _, reply: reply | {"topics": [topic("dogs allowed saloon", "rules", 1)]})


@pytest.mark.parametrize(
    "lasts",
    [
        {2024: [ALLOWED], 2026: [BANNED]},
        {2022: [ALLOWED], 2024: [MUZZLED], 2026: [BANNED]},
        {2024: [ALLOWED, "Thank you."], 2026: ["Animals stay on deck.", "Thank you."]},
    ],
)
def test_what_each_edition_says_is_read_in_any_order(lasts):
    for order in permutations(edition(year, *last) for year, last in lasts.items()):
        assert set(read(order)) >= {(year, last[0]) for year, last in lasts.items()}


@pytest.mark.parametrize(("has", "lacks"), [(2026, 2024), (2024, 2026), (None, None)])
def test_a_sentence_that_only_one_edition_has_is_read(has, lacks):
    for order in permutations([edition(has, MUZZLED, name="a"), edition(lacks, name="b")]):
        assert (has, MUZZLED) in read(order)


def test_a_rule_that_came_back_is_read_with_its_latest_date():
    for order in permutations([edition(2022, ALLOWED), edition(2024, BANNED), edition(2026, ALLOWED)]):
        assert set(read(order)) >= {(2024, BANNED), (2026, ALLOWED)}


def test_answers_that_changed_places_under_their_headings_are_read():
    old = edition(2024, "## Dogs", "Allowed.", "## Cats", "Not allowed.")
    new = edition(2026, "## Dogs", "Not allowed.", "## Cats", "Allowed.")
    assert set(read([old, new])) >= {(2024, "Allowed."), (2026, "Not allowed."), (2026, "Allowed.")}


def test_a_change_that_lacks_the_questions_words_does_not_lose_to_other_pages():
    old, new = edition(2024, "## Pets", ALLOWED), edition(2026, "## Pets", "Animals must stay on deck.")
    others = [
        Snapshot(url=f"https://blog{n}.test/", text=f"We saw {n} dogs near the saloon of a ferry.")
        for n in range(30)
    ]
    assert set(read([old, *others, new], chars=400)) >= {
        (2024, ALLOWED),
        (2026, "Animals must stay on deck."),
    }


def test_mirrors_that_differ_in_boilerplate_take_no_room_from_another_source():
    mirrors = [
        edition(None, ALLOWED, f"Hosted with pride by {name}.", first=[f"Welcome to {name}!"], name=name)
        for name in ("anna", "berit", "carl", "dag", "eli", "finn")
    ]
    other = Snapshot(url="https://other.test/", text=MUZZLED)
    sentences = [sentence for _, sentence in read([*mirrors, other], chars=1200)]
    assert MUZZLED in sentences
    assert sentences.count(ALLOWED) == 1
    assert len(set(sentences)) == len(sentences)


def test_a_true_copy_is_read_once_and_from_the_better_source():
    original = edition(2024, ALLOWED)
    assert drop_mirrors([original, edition(2025, ALLOWED, "© 2025 Mirror Ltd.")]) == [original]


def test_the_last_hit_of_a_search_brings_its_latest_edition_too(store, tmp_path):
    save(save(docs := tmp_path / "docs", 2024, ALLOWED), 2026, "Animals stay on deck.")
    for number in range(4):
        (docs / f"blog{number}.md").write_text(f"# Dogs in the saloon {number}\n\n{ALLOWED} Day {number}.\n")
    index_paths(store, [docs], collection="kb", progress=print)

    hits = store.index.search(["kb"], QUESTION, 5)
    assert [hit.url.rpartition("/")[2] for hit in hits[4:]] == ["terms-2024.md", "terms-2026.md"]


def test_a_claim_that_cites_two_mirrors_rests_on_one_source():
    sources = {"E1": edition(2024, ALLOWED), "E2": edition(2025, ALLOWED, "Hosted by Anna.")}
    claims = [Claim(text=ALLOWED, evidence=["E1", "E2"], verdict="supported")]
    assert "Resting on one source: 1" in count_claims(claims, sources, "en")


@pytest.mark.parametrize("newer", [ALLOWED.replace(".", " until noon."), f"Only guide {ALLOWED.lower()}"])
def test_a_note_that_adds_a_condition_is_not_merged_into_the_older(newer):
    notes = [note(edition(2024, ALLOWED), ALLOWED), note(edition(2026, newer), newer)]
    assert merge_notes(notes) == notes


def test_a_note_of_a_rule_that_came_back_keeps_its_date():
    said = [
        (edition(2022, ALLOWED), ALLOWED),
        (edition(2024, BANNED), BANNED),
        (edition(2026, ALLOWED), ALLOWED),
    ]
    notes = [note(*pair) for pair in said]
    assert merge_notes(notes, {snapshot.id: snapshot for snapshot, _ in said}) == notes


@pytest.mark.slow
async def test_the_researcher_and_the_writer_see_both_editions_with_their_dates(client, model, tmp_path):
    one_topic(model)
    save(tmp_path / "terms", 2024, ALLOWED)
    await finished(client.start(QUESTION, docs=[save(tmp_path / "terms", 2026, BANNED)], mode="quick"))

    for kind, border in ("read", "<source "), ("write", "\nFrom "):
        sources = {
            found[1]: part
            for part in model.asked(kind)[0].prompt.split(border)
            if (found := re.search(r"terms-.*\| (\d{4})-03-01", part))
        }
        assert ALLOWED in sources["2024"]
        assert "ot in the later edition of 2026-03-01" in sources["2024"]
        assert BANNED in sources["2026"]


def dated_quotes(report):
    return dict(
        re.findall(r"^## Conditions of carriage \((\d{4})-03-01\)\n(.*?)(?=^## )", report, re.M | re.S)
    )


async def test_a_digest_gives_each_editions_statement_with_its_date(new_client, tmp_path):
    said = {"2022": ALLOWED, "2024": MUZZLED, "2026": BANNED}
    for year, last in said.items():
        folder = save(tmp_path / "terms", int(year), last)
    result = await finished(new_client(model="none", search_api="none").start(QUESTION, docs=[folder]))
    quotes = dated_quotes(result.report)
    assert all(last in quotes[year] for year, last in said.items())


async def test_a_digest_says_that_the_later_edition_has_dropped_a_sentence(new_client, tmp_path):
    save(tmp_path / "terms", 2024, ALLOWED)
    result = await finished(
        new_client(model="none", search_api="none").start(QUESTION, docs=[save(tmp_path / "terms", 2026)])
    )
    assert re.search(f"{ALLOWED}.*later edition of 2026-03-01", dated_quotes(result.report)["2024"], re.S)


@pytest.mark.slow
async def test_a_refresh_reads_a_new_edition_where_it_differs(client, model, tmp_path):
    one_topic(model)
    first = await finished(
        client.start(QUESTION, docs=[save(tmp_path / "terms", 2022, ALLOWED)], mode="quick")
    )
    model.calls.clear()
    save(tmp_path / "terms", 2024, ALLOWED)
    save(tmp_path / "terms", 2026, BANNED)

    await finished(client.refresh(first.id))

    prompt = model.asked("read")[0].prompt
    assert BANNED in prompt
    assert TERMS[0] not in prompt
    assert BANNED in model.asked("update")[0].prompt


@pytest.mark.slow
async def test_editions_on_the_web_are_both_read_and_a_mirror_is_not(client, model, web):
    pages = {"/old": (2024, ALLOWED), "/mirror": (2024, ALLOWED), "/new": (2026, BANNED)}

    def serve(request):
        if request.path not in pages:
            return None
        year, last = pages[request.path]
        head = f'<title>Conditions</title><meta property="article:published_time" content="{year}-03-01">'
        body = "".join(f"<p>{sentence}</p>" for sentence in [*TERMS, last])
        return Response(
            f"<html><head>{head}</head><body><article>{body}</article>", headers={"Content-Type": "text/html"}
        )

    web.hooks.append(serve)
    one_topic(model)
    await finished(client.start(QUESTION, url=[web.url + path for path in pages], mode="quick"))

    prompt = model.asked("read")[0].prompt
    assert (prompt.count(ALLOWED), prompt.count(BANNED), prompt.count(TERMS[0])) == (1, 1, 1)
