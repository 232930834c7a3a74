"""Thinking is counted, and never a part of a reply."""

import json

import pytest

from longdive.core.llm.thinking import split_thinking
from tests.support.providers import answer, events, request_to, serving, stream

THOUGHT = "I am not sure, maybe I should just say it works [E1]."
REPORT = "# Title\n\nIt works [E1]."
FORMS = [
    "<thought>\n{}\n</thought>\n\n{}",
    "[THINK]{}[/THINK]{}",
    "{}</think>{}",
    "{} </think> {}",
    "{}\n[/THINK]\n{}",
    "\ufeff<Thinking>{}</Thinking>\n<reflection>Sure?</reflection>{}",
    "<seed:think>{}</seed:think>{}",
    "◁think▷{}◁/think▷{}",
    "<think>{}</think></think>{}",
    '<think> so `</think>` ends it, and 5" or "more. {}</think>{}',
    "<think>{}\n# Draft\n```\nNo.</think>\n<answer>{}</answer>",
    "<|begin_of_thought|>{}<|end_of_thought|><|begin_of_solution|>{}<|end_of_solution|>",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
    "<|channel>thought\n{}<channel|>{}",
    "Here are my reasoning steps:\n{}\n[BEGIN FINAL RESPONSE]\n{}\n[END FINAL RESPONSE]",
    "{1}\n\n<think>\n{0}\n</think>",
]


@pytest.mark.parametrize("reply", [REPORT, '{"title": "It ends.</think>Then"}', "It works [E1]."])
@pytest.mark.parametrize("form", FORMS)
def test_thinking_is_taken_out(form, reply):
    thinking, rest = split_thinking(form.format(THOUGHT, reply))
    assert rest.strip("\ufeff \n") == reply and THOUGHT in thinking


@pytest.mark.parametrize(
    "reply",
    [
        "# Tags\n\nA model ends its thought with </think>\n\n## Next\n\nMore.",
        "# Tags\n\nIt writes <think> first. Then it stops.\n\n## Next",
        "Models close with </think> and then answer.",
        "Models close with `</think>`\nand then answer.",
        "模型以</think>结束思考。",
        "It ends. </think> is the tag, or [/THINK].",
        "<think> and </think> enclose a thought.",
        "<think> tags enclose a thought.",
        "[Think](https://a.example) sells cars.",
        "# Tags\n\n```\n<think>\nHm.\n</think>\n# Title\n```\n\nSo it goes.",
        '{"notes": ["It ends.</think>\\n", "<think>Hm.</think>"]}',
        'Here it is:\n{"quote": "Done.</think># Title"}',
    ],
)
def test_a_reply_that_mentions_a_tag_stays_whole(reply):
    assert split_thinking(reply) == ("", reply)
    assert split_thinking(f"<think>{THOUGHT}</think>{reply}")[1] == reply


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_thinking_that_is_parted_over_events_is_taken_out(provider):
    responses = [stream(events(answer(provider, form.format(THOUGHT, REPORT)))) for form in FORMS[:3]]
    async with serving(lambda _: responses.pop()) as (models, _):
        assert [(await models.complete(request_to(provider))).text for _ in range(3)] == [REPORT] * 3


def thinking_apart(text, thinking, **usage):
    response = answer("openai", text)
    response.body["choices"][0]["message"]["reasoning_content"] = thinking
    response.body["usage"] |= usage
    return response


@pytest.mark.parametrize("form", [lambda plain: plain, lambda plain: stream(events(plain))])
@pytest.mark.parametrize(
    ("thinking", "schema", "text"),
    [
        ('{"a": 1}', {"type": "object"}, '{"a": 1}'),
        ('Maybe {"a": 1}? No.', {"type": "object"}, ""),
        ('{"a": 1}', None, ""),
    ],
)
async def test_json_in_place_of_the_thinking_is_the_reply(form, thinking, schema, text):
    async with serving(lambda _: form(thinking_apart("", thinking))) as (models, _):
        assert (await models.complete(request_to("compatible", reply_schema=schema))).text == text


async def test_a_format_that_gives_empty_replies_gives_way_to_the_prompt():
    def respond(request):
        return thinking_apart("" if "response_format" in request.json else '{"a": 1}', THOUGHT)

    async with serving(respond) as (models, _):
        request = request_to("compatible", reply_schema={"type": "object"})
        replies = [await models.complete(request) for _ in range(3)]
    assert json.loads(replies[-1].text) == {"a": 1}


@pytest.mark.parametrize(
    ("thinking", "usage", "tokens"),
    [
        ("", {"completion_tokens": 900, "completion_tokens_details": {"reasoning_tokens": 800}}, 800),
        ("A summary.", {"completion_tokens": 900}, 897),
        ("", {"completion_tokens": 900}, 897),
        ("Hm. " * 150, {"completion_tokens": 0}, 200),
        ("", {"completion_tokens": 5}, 0),
    ],
)
async def test_thinking_is_counted_as_stated_or_else_as_seen(thinking, usage, tokens):
    async with serving(lambda _: stream(events(thinking_apart("Because.", thinking, **usage)))) as (
        models,
        _,
    ):
        assert (await models.complete(request_to("openai"))).thinking_tokens == tokens
