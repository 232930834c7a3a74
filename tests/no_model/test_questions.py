import pytest

from longdive.core.knowledge import Description
from longdive.core.no_model.document_request import read_request, within_reach
from longdive.core.no_model.question_parts import split_question


def documents(titles, chars=100):
    fields = {"chars": chars, "language": "en", "opening": ""}
    return [
        Description(snapshot_id=name, url=f"file:///in/{name}", title=title, **fields)
        for name, title in titles.items()
    ]


TWO = documents({"acme.md": "Acme offer", "borealis.md": "Borealis proposal"})
THREE = [*TWO, *documents({"BESTBUY_2023.pdf": "Annual report"})]
MANY = documents({f"{n}.md": f"Page {n}" for n in range(5000)} | {"list.md": "list", "e.md": "Ellis Island"})


@pytest.mark.parametrize(
    ("summary", "comparison"),
    [
        ("Summarize these documents", "Compare the two"),
        ("What are these about?", "What are the main differences between them?"),
        (
            "I have two offers. Give me the key points in 100 words.",
            "Compare the two hosting plans side-by-side",
        ),
        ("What did each trial find?", "What do they have in common?"),
        ("Fasse diese Dokumente zusammen", "Vergleiche die beiden"),
        ("De quoi parlent ces documents ?", "Compare les deux"),
        ("Resume estos documentos", "¿Cuáles son las diferencias entre ambos?"),
        ("Resuma estes documentos", "Compare os dois"),
        ("О чём эти документы?", "Сравни эти два документа"),
        ("总结这些文档", "请比较一下这两份文件"),
        ("これらの文書を要約してください", "二つを比較してください"),
        ("이 문서들을 요약해 주세요", "두 문서를 비교해줘"),
    ],
)
def test_a_request_with_no_subject_is_about_every_document(summary, comparison):
    for question, compares in [(summary, False), (comparison, True)]:
        request = read_request(question, TWO)
        assert (request.named, request.subjects, request.compares, request.of_each) == (
            [],
            [],
            compares,
            True,
        )


@pytest.mark.parametrize(
    ("question", "named", "subjects"),
    [
        ("Compare them on price, support and backups.", [], ["price", "support", "backups"]),
        ("What does each say about key rotation?", [], ["key rotation"]),
        ("What does each say about Acme?", [], ["Acme"]),
        ("Summarize borealis.md", ["borealis.md"], []),
        ("Compare Acme and Best Buy on uptime", ["acme.md", "BESTBUY_2023.pdf"], ["uptime"]),
    ],
)
def test_a_request_can_name_documents_and_subjects(question, named, subjects):
    request = read_request(question, THREE)
    assert ([document.snapshot_id for document in request.named], request.subjects) == (named, subjects)


@pytest.mark.slow
@pytest.mark.parametrize("given", [TWO, MANY], ids=["two", "many"])
@pytest.mark.parametrize(
    "question",
    [
        "How do I compare two files?",
        "How much does each ticket cost?",
        "What are common causes of these errors?",
        "Summarize the war",
        "What is the difference between a list and a tuple?",
        "Which birds are found in the state where Ellis Island is?",
        "When and where was the ferry built?",
        "Who is the man who built the ferry and who died in Harwick?",
        "Orla Venn directed Salt Lantern. Where was she born? Answer briefly.",
        "???",
    ],
)
def test_an_ordinary_question_stays_as_it_is(question, given):
    assert split_question(question, 30) == [question]
    assert read_request(question, given) is None


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        ("What is the fare, and when does the zoo open?", ["What is the fare?", "when does the zoo open?"]),
        ("When does the zoo open and who built it?", ["When does the zoo open?", "who built it (zoo)?"]),
        ("Who wrote Salt Lantern? Is it long?", ["Who wrote Salt Lantern?", "Is it long (Salt Lantern)?"]),
        ("Tell me: 1. Where is the zoo? 2. Is there a pool?", ["Where is the zoo?", "Is there a pool?"]),
        ("- ferry fares\n- museum hours", ["ferry fares", "museum hours"]),
        (
            "Wann öffnet der Zoo und wer hat ihn gebaut?",
            ["Wann öffnet der Zoo?", "wer hat ihn gebaut (Zoo)?"],
        ),
        ("博物馆几点开门，是谁建造的？", ["博物馆几点开门", "是谁建造的 (博物馆)？"]),
    ],
)
def test_each_part_of_a_question_stands_alone(question, parts):
    assert split_question(question, 30) == parts


def test_parts_beyond_the_limit_of_topics_are_still_asked():
    assert split_question("Why frost? Why hail? Why fog?", 2) == ["Why frost?", "Why hail? Why fog?"]


def test_of_thousands_it_takes_those_that_match_and_no_more_than_it_can_quote():
    chosen = [document.snapshot_id for document in within_reach(MANY, 4000, ["4321.md"])]
    assert len(chosen) == 100
    assert "4321.md" in chosen
    assert len(within_reach(documents({f"{n}.pdf": "" for n in range(50)}, chars=1_000_000), 4000)) == 6
