"""What each search service sends, written from its documentation."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from xml.sax.saxutils import escape

from tests.support.loopback import Response

KEY = "search-canary-7c1d90"
ABSTRACT = "Heat pumps cut the cost of heating by 40 percent."


@dataclass
class Service:
    path: str
    page: Callable  # One result, from its URL and date.
    reply: Callable  # The body, from results.
    quota: Response | None = None
    bad_key: Response | None = None
    key_header: str = ""
    dated: bool = True

    def answer(self, *pages):
        return Response(self.reply([self.page(url, day) for url, day in pages]))


def results(pages):
    return {"results": pages}


def arxiv_entry(url, day, pdf=""):
    return f"""<entry><id>{escape(url)}</id><title>A
      trial</title><summary>{ABSTRACT}</summary><published>{day}T10:00:00Z</published>
      <author><name>Author One</name></author><author><name>Author Two</name></author>
      <arxiv:doi>10.1000/trial</arxiv:doi><arxiv:journal_ref>Heat Letters 3</arxiv:journal_ref>
      <link href="{pdf or escape(url) + ".pdf"}" title="pdf"/></entry>"""


def arxiv_feed(entries, total=None):
    return f"""<?xml version="1.0" encoding="UTF-8"?><feed xmlns="http://www.w3.org/2005/Atom"
      xmlns:arxiv="http://arxiv.org/schemas/atom" xmlns:os="http://a9.com/-/spec/opensearch/1.1/">
      <os:totalResults>{total or len(entries)}</os:totalResults>{"".join(entries)}</feed>"""


def openalex_work(url, day, pdf=None):
    words = ABSTRACT.split()
    return {
        "id": "https://openalex.example/W1",
        "doi": "https://doi.org/10.1000/trial",
        "display_name": "A <i>trial</i>",
        "publication_date": day,
        "authorships": [{"author": {"display_name": f"Author {name}"}} for name in ("One", "Two")],
        "primary_location": {"landing_page_url": url, "source": {"display_name": "Heat Letters 3"}},
        "best_oa_location": pdf and {"pdf_url": pdf},
        "abstract_inverted_index": {
            word: [n for n, other in enumerate(words) if other == word] for word in sorted(words)
        },
    }


def openai_reply(sources):
    call = {
        "type": "web_search_call",
        "status": "completed",
        "action": {"type": "search", "sources": sources},
    }
    message = {"type": "message", "content": [{"type": "output_text", "text": "done", "annotations": []}]}
    return {"output": [call, message], "usage": {"input_tokens": 8000, "output_tokens": 100}}


def anthropic_reply(content):
    searches = {"web_search_requests": int(isinstance(content, list))}
    return {
        "content": [{"type": "server_tool_use"}, {"type": "web_search_tool_result", "content": content}],
        "usage": {"input_tokens": 8000, "output_tokens": 100, "server_tool_use": searches},
    }


def error(status, **fields):
    return Response({"error": {"message": f"Refused {KEY}", **fields}}, status)


SERVICES = {
    "tavily": Service(
        "/search",
        lambda url, day: {"url": url, "title": "A trial", "content": "It worked.", "published_date": day},
        results,
        Response({"detail": {"error": "Over the plan's limit"}}, 432),
        Response({"detail": {"error": f"Unauthorized {KEY}"}}, 401),
        "authorization",
    ),
    "exa": Service(
        "/search",
        lambda url, day: {"url": url, "title": "A trial", "author": None, "publishedDate": day},
        results,
        Response({"error": "No credits", "tag": "NO_MORE_CREDITS"}, 402),
        Response({"error": f"Invalid {KEY}", "tag": "INVALID_API_KEY"}, 401),
        "x-api-key",
    ),
    "perplexity": Service(
        "/search",
        lambda url, day: {"url": url, "title": "A trial", "snippet": "It worked.", "date": day},
        results,
        error(401, type="insufficient_quota"),
        error(401, type="invalid_api_key"),
        "authorization",
    ),
    "brave": Service(
        "/res/v1/web/search",
        lambda url, day: {"url": url, "title": "A <strong>trial</strong>", "page_age": day},
        lambda pages: {"type": "search", **({"web": results(pages)} if pages else {})},
        error(429, code="QUOTA_LIMITED"),
        error(422, code="SUBSCRIPTION_TOKEN_INVALID"),
        "x-subscription-token",
    ),
    "wikipedia": Service(
        "/w/api.php",
        lambda url, _: {"fullurl": url, "title": "A trial", "extract": "It worked."},
        lambda pages: (
            {"batchcomplete": True}
            | (
                {"query": {"pages": [page | {"index": n} for n, page in enumerate(pages)][::-1]}}
                if pages
                else {}
            )
        ),
        dated=False,
    ),
    "arxiv": Service("/api/query", arxiv_entry, arxiv_feed),
    "openalex": Service(
        "/works",
        openalex_work,
        results,
        Response({"error": "Rate limit exceeded", "message": "Insufficient budget"}, 429),
        Response({"error": "Invalid API key"}, 401),
        "authorization",
    ),
    "openai": Service(
        "/responses",
        lambda url, _: {"type": "url", "url": url},
        openai_reply,
        error(429, code="credit_balance_exhausted"),
        error(401, code="invalid_api_key"),
        "authorization",
        dated=False,
    ),
    "anthropic": Service(
        "/v1/messages",
        lambda url, day: {"type": "web_search_result", "url": url, "title": "A trial", "page_age": day},
        anthropic_reply,
        error(402, type="billing_error"),
        error(401, type="authentication_error"),
        "authorization",
    ),
}


def variables(backend, server):
    return {f"{backend.upper()}_BASE_URL": server.url, f"{backend.upper()}_API_KEY": KEY}


def sent(request):
    """The query and body of a request, as one text."""
    return json.dumps(request.query) + request.body.decode()
