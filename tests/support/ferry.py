"""Three short texts about a ferry, of which one answers the question and one upsets a content filter."""

from pathlib import Path

from tests.support.loopback import Response

FERRY = "How many passengers did the Orvik ferry carry in 2025?"
ANSWER = "The Orvik ferry carried 412,000 passengers in 2025."
TEXTS = {
    "traffic": f"{ANSWER} July was its busiest month.",
    "fares": "An adult fare on the Orvik ferry cost 6.50 euros in 2025. Children travel free.",
    "news": "Two Orvik ferry passengers were stabbed in a fight on board in 2025. Both have recovered.",
}


def write_documents():
    (folder := Path("docs")).mkdir()
    for name, text in TEXTS.items():
        (folder / f"{name}.md").write_text(text)
    return folder


def put_on(web):
    """Every search then finds all three."""

    def respond(request):
        if request.path == "/search":
            hits = [
                {"url": f"{web.url}/{name}", "title": name, "content": text} for name, text in TEXTS.items()
            ]
            return Response({"results": hits})
        if text := TEXTS.get(request.path[1:]):
            return Response(text, headers={"Content-Type": "text/plain"})
        return None

    web.hooks.append(respond)


def client_for(new_client, model, sdk):
    return new_client(
        LONGDIVE_MODEL=f"{sdk}:scripted", ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="sk-ant-0123456789"
    )


def is_digest(result):
    return "This is a digest of quoted passages" in result.report
