"""Numbers as the report prints them."""


def whole(value: float) -> str:
    return f"{value:,.0f}"


def amount(value: float) -> str:
    """
    >>> amount(0.123), amount(12.34), amount(1234.5)
    ('0.12', '12.3', '1,234')
    """
    return whole(value) if abs(value) >= 100 else f"{value:.{1 if abs(value) >= 10 else 2}f}"


def percent(share: float) -> str:
    """
    >>> percent(0.5), percent(0.042), percent(0.00001), percent(0)
    ('50%', '4.2%', 'under 0.1%', '0%')
    """
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{share:.{1 if 0 < share < 0.1 else 0}%}"


def counted(count: float, noun: str) -> str:
    return f"{whole(count)} {noun}{'' if round(count) == 1 else 's'}"
