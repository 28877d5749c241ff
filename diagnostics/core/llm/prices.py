def money(amount: float) -> str:
    """In the currency of the judges' prices. Small sums keep enough digits not to read as 0."""
    return f"{amount:,.2f}" if amount >= 0.1 or amount == 0 else f"{amount:.6f}".rstrip("0")
