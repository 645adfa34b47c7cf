"""Seeds that depend on what a piece of work is, never on when or where it runs."""

import hashlib


def derive_seed(seed: int, *names: str | int) -> int:
    """A 32-bit seed for the work that `names` identify."""
    return int.from_bytes(
        hashlib.blake2b(repr((int(seed), names)).encode(), digest_size=4).digest()
    )
