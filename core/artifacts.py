"""Files that a run made."""

from typing import ClassVar

from pydantic import ConfigDict

from longdive.core.records import Record


class Artifact(Record):
    """Saved under its name. A report shows it as `artifacts/<name>`."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    kind: ClassVar[str] = "artifact"

    name: str
    media_type: str
    data: bytes
