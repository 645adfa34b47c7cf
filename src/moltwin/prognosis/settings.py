"""How a search is run."""

from dataclasses import dataclass

from moltwin.errors import InputError

MAX_PERMUTATIONS = 10_000


@dataclass(frozen=True)
class Settings:
    """The options of `search`, with every default filled in."""

    models: tuple[str, ...]
    metric: str
    cv: str
    nested_cv: str | None
    paper: bool
    complete_cases: bool
    permutations: int
    seed: int
    question: dict[str, object]

    def __post_init__(self) -> None:
        if not 0 <= self.permutations <= MAX_PERMUTATIONS:
            raise InputError(f"--permutations must be between 0 and {MAX_PERMUTATIONS:,}.")
