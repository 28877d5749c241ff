def money(amount: float) -> str:
    """In the currency of the judges' prices, with the digits that a small sum or a cap needs."""
    whole, _, fraction = f"{amount:,.{6 if amount < 0.1 else 3}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


class OverCap(Exception):
    def __init__(self, cap: float, spent: float, most: float) -> None:
        super().__init__(
            f"The next call could cost up to {money(most)}, and {money(max(cap - spent, 0))} is "
            f"left of the spending cap of {money(cap)}. Raise the cap, or lower the reply limit, "
            "to go on."
        )
