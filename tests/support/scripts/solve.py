"""Replies to the prompts of `solve`. The solver convolves the two lists that the brief gives, in code."""

import re

CONVOLVE = (
    "x, h = {}, {}\n"
    "y = [sum(x[k] * h[n - k] for k in range(len(x)) if 0 <= n - k < len(h)) for n in range(len(x + h) - 1)]\n"
    "print('y =', [float(value) for value in y])"
)


def call_of(tool, purpose, input):
    return {"tool": tool, "purpose": purpose, "input": input}


def frame_problem(call):
    question = call.tag("question")
    calls = [
        call_of("item", f"What does {label} say?", label) for label in re.findall(r"Theorem \d+", question)
    ]
    if "- `documents`" in call.system:
        calls.append(call_of("documents", "How is linear convolution defined?", "linear convolution"))
    answers = "".join(f" ({answer})" for answer in re.findall(r"^The user answered: (.*)", call.prompt, re.M))
    return {
        "title": "Convolution",
        "language": "Chinese" if re.search(r"[\u4e00-\u9fff]", question) else "English",
        "brief": f"The first brief asks: {question}{answers}",
        "one_step": True,
        "calls": calls,
    }


def investigate(call):
    return {"reflection": "That is enough.", "open": [], "calls": []}


def revise_problem(call):
    return {"brief": f"The revised brief asks: {call.tag('question')}; {call.tag('steer')}"}


def block(title, after=(), one_step=True):
    return {"title": title, "goal": f"Find the {title.lower()}.", "after": list(after), "one_step": one_step}


def plan_blocks(call):
    return {"keep": re.findall(r"^## .* \((\S+)\)$", call.tag("report"), re.M), "blocks": [block("Result")]}


def plan_steps(call):
    title = call.tag("topic").partition(":")[0]
    return {"steps": [{"title": f"{title}, {part}", "goal": "Convolve."} for part in ("first", "second")]}


def solve_step(call):
    lists = re.findall(r"\[[\d., ]+\]", call.tag("brief"))[-2:]
    if "- `code`" not in call.system or not lists:
        return {"work": "It follows from the definition.", "calls": [], "enough": True}
    calls = [call_of("code", "The convolution sum", CONVOLVE.format(*lists))]
    return {"work": "Apply the convolution sum.", "calls": calls, "enough": True}


def write_step(call):
    quotes = re.findall(r"^\[(E\d+)\][^«]*«(.*?)»", call.tag("notes"), re.M | re.S)
    said = [
        f"{' '.join(quote.split()).rstrip('.')} [{label}]." for label, quote in quotes if "y =" not in quote
    ]
    results = re.findall(r"^Output \[(E\d+)\]:\n(.*)", call.prompt, re.M)
    result = [f"The result is ${output}$ [{label}]." for label, output in results[-1:]]
    return "\n\n".join([*said[:2], r"$$y[n] = \sum_{k} x[k]\,h[n-k]$$", *result])


def answer_problem(call):
    return [r"$$y = x * h$$", *re.findall(r"^The result is .*", call.tag("report"), re.M)][-1]


def calculate(call):
    """Takes the first figure of a quote, and if that is refused, the first that the refusal names."""
    label, quote = re.search(r"^\[(E\d+)\][^«]*«([^»]*\d[^»]*)»", call.prompt, re.M).groups()
    named = re.search(r"The quote (?:holds|gives it as) (.*?\d.*?)(?:; |\. |\.$)", call.prompt, re.M)
    value = named[1] if named else re.search(r"\d+(?:[.,]\d+)*", quote)[0]
    code = (
        "values = [base * 2**year for year in range(3)]\n"
        "print('| Year | Value |\\n|---|---|')\n"
        "for year, value in enumerate(values):\n    print(f'| {year} | {value} |')\n"
        "chart('Growth <by> year', range(3), {'value': values}, kind='bar')"
    )
    inputs = [{"name": "base", "value": value, "note": label}]
    return {"title": "Growth", "inputs": inputs, "assumptions": "It doubles each year.", "code": code}


SCRIPTS = {
    "You take in a problem": ("frame_problem", frame_problem),
    "You investigate what a problem needs": ("investigate", investigate),
    "The user has redirected the solving": ("revise_problem", revise_problem),
    "You split a problem": ("plan_blocks", plan_blocks),
    "You turn one block": ("plan_steps", plan_steps),
    "You solve one step": ("solve_step", solve_step),
    "You write up one step": ("write_step", write_step),
    "You check one step": ("check_step", lambda _: {"corrections": [], "passed": True}),
    "You give the short answer": ("answer_problem", answer_problem),
    "You make one calculation": ("calculate", calculate),
}
