"""A model call, in terms that no provider owns."""

import base64
import math
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field

Stage = Literal["research", "summarization", "compression", "final_report", "review"]
STAGES: tuple[Stage, ...] = get_args(Stage)
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
NO_MODEL = "none"
FALLBACK = "fallback"  # Stands beside the stages wherever models are listed.
# Providers count images by rules of their own, and say how only afterwards. These are meant to be on the safe side.
PIXELS_A_TOKEN = 400
_FEWEST_IMAGE_TOKENS = 1200


def image_type(data: bytes) -> Literal["image/png", "image/jpeg"]:
    return "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"


def image_url(data: bytes) -> str:
    return f"data:{image_type(data)};base64,{base64.b64encode(data).decode()}"


class Image(BaseModel):
    """A PNG or a JPEG."""

    data: bytes = Field(repr=False)
    pixels: int

    @property
    def tokens(self) -> int:
        return max(_FEWEST_IMAGE_TOKENS, self.pixels // PIXELS_A_TOKEN)

    @property
    def description(self) -> str:
        """Stands for it in a saved prompt."""
        return f"{image_type(self.data)}, {self.pixels:,} pixels, {len(self.data):,} bytes"


class ModelRequest(BaseModel):
    model: str  # provider:name
    system: str
    prompt: str
    max_output_tokens: int
    timeout_seconds: float  # The longest silence.
    seconds_left: float = math.inf  # Of the run or its researcher, which alone limit the whole call.
    reply_schema: dict[str, Any] | None = None  # A Pydantic JSON schema; None asks for prose.
    # Either is left out for a model that does not take it.
    effort: Effort | None = None
    temperature: float | None = None
    extra_body: dict[str, Any] = {}  # Fields that the user adds to the request.
    material: int | None = None  # How many items of its material the prompt had room for.
    image: Image | None = None  # It goes before the prompt.

    @property
    def image_tokens(self) -> int:
        return self.image.tokens if self.image else 0


class ModelReply(BaseModel):
    text: str
    stop: Literal["done", "cut_off", "refused"] = "done"
    input_tokens: int = 0  # Cached tokens included.
    cached_tokens: int = 0
    cache_write_tokens: int = 0  # Part of the input too, and dearer than the rest.
    output_tokens: int = 0  # Reasoning included.
    thinking_tokens: int = 0  # The part of the output that was reasoning, as stated or as seen.
    refusal_category: str = ""
    cost_usd: float | None = None
    material: int | None = None  # As in its request.


class ModelLimits(BaseModel):
    window_tokens: int
    max_output_tokens: int
    thinking_tokens: int = 0  # Room to add to an output limit, where reasoning counts against it.
    takes_images: bool = False
