"""Prices and windows of hosted models, from the table that genai-prices ships. It is offline."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cloison.settings import ModelSettings

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation
    from pydantic_ai.usage import RequestUsage

_TOKENS_PER_PRICE = 1_000_000


def cost(settings: ModelSettings, used: RequestUsage) -> float | None:
    """In US dollars. None if there is no price, or if the server did not count."""
    prices = (settings.input_price, settings.output_price)
    if not used.input_tokens:
        return 0.0 if prices == (0, 0) else None
    if prices[0] is not None and prices[1] is not None:
        return (used.input_tokens * prices[0] + used.output_tokens * prices[1]) / _TOKENS_PER_PRICE
    listed = _listed(settings, used)
    return float(listed.total_price) if listed else None


def known_window(settings: ModelSettings) -> int | None:
    listed = _listed(settings, None)
    return listed.model.context_window if listed else None


def _listed(settings: ModelSettings, used: RequestUsage | None) -> PriceCalculation | None:
    """A name alone proves nothing: anyone's server may call its model `gpt-4o`."""
    if settings.local:
        return None
    from genai_prices import Usage, calc_price

    usage = used or Usage()
    try:
        if settings.provider == "compatible":
            return calc_price(usage, settings.name, provider_api_url=settings.base_url)
        return calc_price(usage, settings.name, provider_id=settings.provider)
    except (LookupError, ValueError):  # not listed, or counts that contradict each other
        return None
