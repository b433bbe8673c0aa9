"""Plain text for messages."""

from collections.abc import Collection

LISTED = 20


def printable(text: str) -> str:
    """Spell out control characters, but for newlines, so that a file's name cannot be markup."""
    return "".join(
        letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in text
    )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(items: Collection[object], most: int = LISTED) -> str:
    """Return, say, "2, 5", naming only the first of very many."""
    others = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, list(items)[:most])) + others


def listing(noun: str, items: Collection[object], most: int = LISTED) -> str:
    """Return, say, "layers 2, 5"."""
    return f"{noun}{'' if len(items) == 1 else 's'} {first_few(items, most)}"


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, whole_seconds = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {whole_seconds} s" if minutes else f"{whole_seconds} s"
