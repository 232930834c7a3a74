"""What is known of a model without asking it: its limits and its price."""

import re
from functools import cache
from typing import TYPE_CHECKING

from longdive.adapters.llm.providers import PROVIDERS
from longdive.core.llm.types import ModelLimits
from longdive.core.settings import Settings

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

# The first match counts. The price list's window, where it has one, beats the family's.
_FAMILIES = [
    (r"gpt-6", ModelLimits(window_tokens=1_000_000, max_output_tokens=64_000, thinking_tokens=12_000)),
    (r"gpt-5|o[134]\b", ModelLimits(window_tokens=200_000, max_output_tokens=64_000, thinking_tokens=12_000)),
    (r"gpt-4(o|\.1)", ModelLimits(window_tokens=128_000, max_output_tokens=16_000)),
    (
        r"claude-[a-z]+-[5-9]",
        ModelLimits(window_tokens=200_000, max_output_tokens=64_000, thinking_tokens=12_000),
    ),
    (
        r"gemini-(2\.5|[3-9])|deepseek-(flash|v[4-9])",
        ModelLimits(window_tokens=1_000_000, max_output_tokens=64_000, thinking_tokens=12_000),
    ),
    (
        r"gpt-oss|deepseek-r1|qwen3",
        ModelLimits(window_tokens=32_000, max_output_tokens=16_000, thinking_tokens=4_000),
    ),
    (r"claude-[a-z]+-4", ModelLimits(window_tokens=200_000, max_output_tokens=32_000)),
]
_UNKNOWN = ModelLimits(window_tokens=32_000, max_output_tokens=8_000)
# gpt-4o-mini takes images too, but counts one as some 25,000 tokens.
_TAKES_IMAGES = re.compile(
    r"(^|[./])(gpt-(4o(?!-mini)|4\.1|[56])|o3(?!-mini)|o4|claude-[a-z]+-[4-9]|gemini-[2-9])"
)


def known_window(model: str, settings: Settings) -> int | None:
    """As the user states it or the price list has it. Otherwise its server is worth asking."""
    listed = price_entry(model)
    return settings.stated(model).context_window or (listed[1].context_window if listed else None)


def limits(model: str, settings: Settings, served: int | None = None) -> ModelLimits:
    """`served` is the window that its server has told, which counts where none is stated or listed."""
    prefix, _, name = model.lower().partition(":")
    family = next((row for pattern, row in _FAMILIES if re.search(rf"(^|[./])({pattern})", name)), _UNKNOWN)
    stated, usual = settings.stated(model), prefix in PROVIDERS and PROVIDERS[prefix].window_tokens
    window = known_window(model, settings) or served or usual or family.window_tokens
    return ModelLimits(
        window_tokens=window,
        max_output_tokens=min(family.max_output_tokens, window // 2),
        thinking_tokens=min(family.thinking_tokens, window // 8),
        takes_images=bool(_TAKES_IMAGES.search(name)) if stated.takes_images is None else stated.takes_images,
    )


def cost_usd(
    model: str,
    settings: Settings,
    *,
    input_tokens: int,
    output_tokens: int,
    cached_tokens: int = 0,
    cache_write_tokens: int = 0,
) -> float | None:
    """None when the price is unknown. `input_tokens` includes those read from and written to a cache."""
    if listed := price_entry(model):
        from genai_prices import Usage

        provider, info = listed
        cached_tokens = min(cached_tokens, input_tokens)
        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=cached_tokens,
            cache_write_tokens=min(cache_write_tokens, input_tokens - cached_tokens),
        )
        return float(info.calc_price(usage, provider).total_price)
    stated = settings.stated(model)
    if stated.input_price is None or stated.output_price is None:
        provider_row = PROVIDERS.get(model.partition(":")[0])
        return 0.0 if provider_row and provider_row.free else None
    return (input_tokens * stated.input_price + output_tokens * stated.output_price) / 1e6


@cache
def price_entry(model: str) -> "tuple[Provider, ModelInfo] | None":
    """The model's entry in the price list, which the first look-up loads."""
    prefix, _, name = model.partition(":")
    if prefix not in PROVIDERS or not PROVIDERS[prefix].price_list:
        return None
    from genai_prices.data_snapshot import get_snapshot

    name = name.removeprefix(f"{PROVIDERS[prefix].api(name).publisher}/")
    try:
        return get_snapshot().find_provider_model(name, None, PROVIDERS[prefix].price_list, None)
    except LookupError:
        return None
