"""Two small filings, and a model that works out their capital expenditure as a share of revenue."""

import re

from tests.support.scripts.research import note, sources_in, topic

QUESTION = "Did Orvik or Talmo spend more of its net sales on equipment?"
FILING = """# {name} annual report

The board met in the boathouse, which is a secret.

(in {scale})

| | 2016 | 2017 |
|---|---|---|
| Net sales of {name} | $135,987 | ${sales} |
| Purchases of equipment by {name} | (6,737) | ({capex}) |
"""
VALUES = {
    "orvik_sales": ("Net sales of Orvik", "$177,866 million"),
    "orvik_capex": ("equipment by Orvik", "(10,058) million"),
    "talmo_sales": ("Net sales of Talmo", "$32,765 thousand"),
    "talmo_capex": ("equipment by Talmo", "(1,577) thousand"),
}
CODE = (
    "print(f'Orvik spent {100 * abs(orvik_capex) / orvik_sales:.1f}% of net sales.')\n"
    "print(f'Talmo spent {100 * abs(talmo_capex) / talmo_sales:.1f}% of net sales.')"
)


def filings(folder):
    folder.mkdir(exist_ok=True)
    for name, scale, sales, capex in [
        ("Orvik", "millions", "177,866", "10,058"),
        ("Talmo", "thousands", "32,765", "1,577"),
    ]:
        text = FILING.format(name=name, scale=scale, sales=sales, capex=capex)
        (folder / f"{name.lower()}.md").write_text(text)
    return folder


def inputs_for(call, **typed):
    """`typed` has the values that it gets wrong."""

    def label(row):
        return re.search(rf"^\[(E\d+)\][^«]*«[^»]*{row}", call.prompt, re.M)[1]

    return [
        {"name": name, "value": typed.get(name, value), "note": label(row)}
        for name, (row, value) in VALUES.items()
    ]


def reads_the_rows(model):
    def read(call, reply):
        lines = [pair for shown in sources_in(call).values() for pair in shown]
        return reply | {
            "notes": [note(n, line, [1]) for n, line in lines if re.search("sales of|nt by", line)]
        }

    model.on("read", read)
    model.on("read_part", read)


def compares_them(model, calculate):
    """Its report cites only the calculation."""

    def write(call, _):
        found = re.search(r"^\[(E\d+)\] Shares\.[^«]*«(.*)", call.prompt, re.M)
        if not found:
            return f"Both bought equipment {re.search(r'^(.E[0-9]+.)', call.prompt, re.M)[1]}."
        return f"{found[2].rstrip('.')} [{found[1]}]."

    reads_the_rows(model)
    model.on("plan", lambda _, reply: reply | {"topics": [topic("net sales equipment", "purchases", 1)]})
    model.on("supervise", lambda _, reply: reply | {"calculations": ["Equipment as a share of net sales."]})
    model.on("calculate", lambda call, _: {"title": "Shares", "code": CODE} | calculate(call))
    model.on("write", write)
