"""A model's published window and price."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Listing:
    provider: str
    model: str
    window: int | None

    def price(self, input_tokens: int, output_tokens: int) -> float:
        from genai_prices import Usage, calc_price

        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        return float(calc_price(usage, self.model, provider_id=self.provider).total_price)


def look_up(model: str, provider: str | None = None) -> Listing | None:
    """From the data that ships with genai-prices: nothing is fetched."""
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(input_tokens=0, output_tokens=0), model, provider_id=provider)
    except LookupError:
        return None
    return Listing(found.provider.id, model, found.model.context_window)
