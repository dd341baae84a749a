"""The size of a number since 1970 tells its unit, in files, messages and settings alike."""

MILLISECONDS_FROM, MICROSECONDS_FROM, NANOSECONDS_FROM = 10**11, 10**14, 10**17


def epoch_seconds(number: float) -> float:
    """
    >>> epoch_seconds(1_743_672_600), epoch_seconds(1_743_672_600_500)
    (1743672600, 1743672600.5)
    """
    return number / 1000 if number >= MILLISECONDS_FROM else number
