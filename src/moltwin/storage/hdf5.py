"""Opening the HDF5 files of AnnData and MuData, whose libraries believe whatever a file says."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from moltwin.errors import InputError

MAX_MATRIX_BYTES = 16 * 2**30
# Gzip packs about a thousandfold at best, so more than that was declared and never written.
_MOST_PACKING, _ALWAYS_ALLOWED_BYTES = 1100, 2**27


@contextmanager
def opened(path: Path, kind: str) -> Iterator[Any]:
    """The file, with whatever the block cannot make sense of refused as damage."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the libraries', about their own future
        import h5py  # late, as these are slow
        from anndata._io.specs.registry import IORegistryError

        try:
            with h5py.File(path) as file:
                nodes: list[Any] = []
                file.visititems(lambda _, node: nodes.append(node))
                arrays = [node for node in nodes if isinstance(node, h5py.Dataset)]
                declared = sum(max([each.nbytes, *(each.shape or ())]) for each in arrays)
                if declared > max(_MOST_PACKING * path.stat().st_size, _ALWAYS_ALLOWED_BYTES):
                    raise ValueError("it declares more values than it holds")
                yield file
        except InputError:
            raise
        except (
            OSError, ValueError, LookupError, AttributeError, TypeError, RuntimeError,
            OverflowError, IORegistryError,
        ) as error:  # fmt: skip
            raise InputError(
                f"{path} is truncated or not {kind} file ({error}). Copy it again, or save it "
                "with anndata 0.8 or later."
            ) from error


def require_room(shape: tuple[int, int], path: Path) -> None:
    if 8 * int(shape[0]) * int(shape[1]) > MAX_MATRIX_BYTES:
        raise InputError(
            f"{path} is past the limit of {MAX_MATRIX_BYTES >> 30} GB as a full matrix. Check the "
            "file, or split it."
        )


def dense(matrix: Any, shape: tuple[int, int], path: Path) -> Any:
    """An array of the shape that the names of its rows and columns call for."""
    if matrix.shape != shape:
        raise ValueError(f"a matrix is {matrix.shape}, but its names are {shape}")
    if not hasattr(matrix, "toarray"):
        return matrix
    require_room(shape, path)
    matrix.check_format()  # SciPy would write wherever the indices point
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # which it overlooks in an empty matrix
        raise ValueError("a sparse matrix's pointers fall")
    return matrix.toarray()
