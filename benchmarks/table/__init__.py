"""The table of `python -m benchmarks`: every command, through each interface, at each size."""
