"""Small pieces of English that the verdicts share."""

from collections.abc import Iterable

from moltwin.stats.intervals import Interval


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def in_words(names: list[str]) -> str:
    """As in `a, b and c`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def joined(sentences: Iterable[object]) -> str:
    """Whatever is not text is left out, so that `condition and "..."` can be an item."""
    return " ".join(sentence for sentence in sentences if sentence and isinstance(sentence, str))


def with_limits(value: Interval) -> str:
    return f"{value.estimate:.2f} (95% interval {value.low:.2f} to {value.high:.2f})"
