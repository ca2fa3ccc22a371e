"""The clock times in a PGN's comments."""

import re

CLOCK = re.compile(r"\[%clk\s+((?:[0-9]{1,4}:){1,2}[0-9]{1,2}(?:\.[0-9]+)?)\s*\]")


def is_daily(time_control: str) -> bool:
    """Daily games on chess.com give N seconds for each move (`1/N`), and their %clk is not the time left."""
    return bool(re.fullmatch(r"1/[0-9]{5,}", time_control.strip()))


def starting_seconds(time_control: str) -> float | None:
    """Reads a TimeControl tag such as `180+2` or `40/7200:3600`."""
    match = re.match(r"\s*(?:[0-9]+/)?([0-9]{1,7})\s*($|[+:])", time_control)
    return float(match[1]) if match else None


def seconds_left(written: dict[int, str], time_control: str) -> dict[int, float]:
    """Converts one game's clock times. The result is empty if their meaning is not known."""
    seconds = {
        ply: sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
        for ply, text in written.items()
    }
    if not seconds or is_daily(time_control):
        return {}
    # 1:30 may be an hour and a half. A third part, a fraction or a time such as 15:00 rules that out.
    if not all(re.fullmatch(r"0?[0-9]:[0-9]+", text) for text in written.values()):
        return seconds
    if not (start := starting_seconds(time_control)):
        return {}
    are_hours = 60 * max(seconds.values()) <= 2 * start  # Increments can lift a clock above its start.
    return {ply: 60 * x for ply, x in seconds.items()} if are_hours else seconds
