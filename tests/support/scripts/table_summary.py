"""The summary of a table, made of the sentences of its figures."""

import re


def write_summary(call):
    notes = re.findall(r"^\[(E\d+)\] (.*)\.(?:\n(?!\[E\d+\])(.*)\.)?$", call.tag("findings"), re.M)
    return " ".join(f"{second or first} [{label}]." for label, first, second in notes[:4])


SCRIPTS = {"You sum up an evidence table": ("write_summary", write_summary)}
