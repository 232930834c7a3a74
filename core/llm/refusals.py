"""What a run keeps of the prompts that a model or its provider's filter declined."""

from longdive.core.records import Record


class Refusal(Record, kind="refusal"):
    model: str
    cause: str
