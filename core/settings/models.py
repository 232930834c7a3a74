"""Which model does what."""

from pydantic import Field

from longdive.core.settings.base import Group


class ModelSettings(Group):
    """Models"""

    model: str | None = Field(
        None,
        description="`provider:name` for every stage, or `none`. Unset, the first key found decides.",
    )
    research_model: str | None = Field(None, description="The model that plans and supervises.")
    summarization_model: str | None = Field(None, description="The model that reads pages.")
    compression_model: str | None = Field(
        None, description="The model that condenses notes which overflow a prompt."
    )
    final_report_model: str | None = Field(None, description="The model that writes.")
    review_model: str | None = Field(None, description="The model that reviews and judges claims.")
    context_window: int | None = Field(
        None, ge=1024, description="The model's window in tokens, where Longdive does not know it."
    )
    model_timeout_seconds: float = Field(600, gt=0, le=3600, description="Time limit of one model call.")
    input_price: float | None = Field(
        None, ge=0, description="US$ per million input tokens, for a model whose price is unknown."
    )
    output_price: float | None = Field(
        None, ge=0, description="US$ per million output tokens, for a model whose price is unknown."
    )
