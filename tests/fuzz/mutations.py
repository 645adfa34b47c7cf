"""Seeded damage to a file: to its bytes, lines, cells, JSON values, arrays or members."""

import copy
import gzip
import io
import json
import re
import tarfile
import zipfile

import numpy as np

LONG = 30_000  # characters: quadratic work on so many takes seconds
NUMBERS = (
    "0", "-1", "-0", "2", "007", "1.5", "1,5", "1e308", "-1e308", "1e999", "1e-320", "nan", "inf",
    "-inf", "0x10", "1_000", "4294967296", "999999999", "9" * 19, "9" * 400, "9" * 5000, "²", "٣",
    "①", "1e", "+", "1/0", "1:2", "100%", "<", "1;2",
)  # fmt: skip
WORDS = (
    "", " ", "NA", ".", "-", "#", '"', "'", "\0", "\r", "\x0c", "\u2028", "\ufeff", "İß", "😀",
    "\\", "*", "(", "[", "{0}", "%s", "=1+1", "/", "..", "~no_one", "\\u0000", "a,b", "a\tb",
    "Total", "normal", "patient_id", "sample", "tissue", "date", "clinical", "31/02/2020",
    "0000-00-00", "1-Mar",
)  # fmt: skip
RUNS = (
    *"1a A.,;:-_|/([{\"'\t\n#<",
    "1.",
    "a ",
    "1 ",
    "a:",
    "a_",
    "()",
    "1,",
    "a(",
    "not ",
    "<a>",
    "a.",
)
VALUES = (
    None, True, False, 0, 1, -1, 2, 10**6, 2**63, 10**400, 0.0, -1.0, 0.5, 1e308, float("nan"),
    float("inf"), "", "x", "\ud800", [], {}, [[]], [0], ["x"], [None], {"x": 1}, {"mapping": {}},
)  # fmt: skip
_CELL = re.compile(r"[^\t,;\n]+|(?<=[\t,;])(?=[\t,;\n])")
_TOKEN = re.compile(r'[^\s,;:=|<>"\'\[\]{}()]+')
_NUMBER = re.compile(r"\d+(\.\d+)?")


def damaged(name, content, rng):
    """`content` after one to three mutations that suit the file's name."""
    suffix = name.rpartition(".")[2]
    if rng.random() < 0.06 or suffix in ("parquet", "pdf"):
        return _bytes(content, rng)
    if suffix == "gz":
        return gzip.compress(damaged(name[:-3], gzip.decompress(content), rng), 1)
    if suffix in _STRUCTURED:
        return _STRUCTURED[suffix](content, rng)
    text = content.decode()
    for _ in range(rng.choice([1, 1, 2, 3])):
        text = rng.choice([_lines, _columns, _cell, _cell, _cell])(text, rng)
    return text.encode()


def _bytes(content, rng):
    at, span = rng.randrange(len(content) + 1), rng.choice([1, 1, 4, 50])
    head, part, tail = content[:at], content[at : at + span], content[at + span :]
    fills = (b"", part * 2, part * 500, b"\0" * span, b"\xff" * span, rng.randbytes(span))
    return head if rng.random() < 0.2 else head + rng.choice(fills) + tail


def _odd_text(rng, old):
    if rng.random() < 0.2:
        run = rng.choice([*RUNS, old or "x"])
        run *= LONG // len(run)
        return rng.choice([run, old + run, run + old, old[:1] + run]) + rng.choice(["", "!", "x"])
    odd = rng.choice(rng.choice([NUMBERS, WORDS]))
    return rng.choice([odd, odd, odd, old + odd, odd + old])


def _cell(text, rng):
    """One cell, word or number, or all that equal it, becomes another or something odd."""
    pattern = rng.choice([_CELL, _TOKEN, _NUMBER])
    if not (found := list(pattern.finditer(text[:5000]))):
        return text
    old, other = rng.choices(found, k=2)
    new = rng.choice(NUMBERS) if pattern is _NUMBER else _odd_text(rng, old[0])
    new = other[0] if rng.random() < 0.15 else new
    if old[0] and len(new) < 100 and rng.random() < 0.2:
        return text.replace(old[0], new, 50)
    return text[: old.start()] + new + text[old.end() :]


def _reordered(items, rng):
    at, other = rng.randrange(len(items)), rng.randrange(len(items))
    head, own, tail = items[:at], items[at], items[at + 1 :]
    moved = [*head, *tail]
    moved.insert(other, own)
    repeated = [*head, *[own] * rng.choice([2, 2, 30]), *tail]
    return rng.choice([head, [own, *tail], [own], head + tail, moved, repeated])


def _lines(text, rng):
    lines = text.split("\n")
    if rng.random() < 0.25:
        lines.insert(rng.randrange(len(lines)), _odd_text(rng, ""))
        return "\n".join(lines)
    return "\n".join(_reordered(lines, rng))


def _columns(text, rng):
    """The same change to every row, or the same cell all down a column."""
    separator = max("\t,;", key=text.count)
    rows = [line.split(separator) for line in text.split("\n")]
    width = min(max(map(len, rows)), 50)
    order, odd = _reordered([*range(width)], rng), rng.choice(NUMBERS[:-2] + WORDS)
    filled, start = rng.randrange(width), rng.randrange(4)
    if rng.random() < 0.5:
        rows = [[row[k] for k in order if k < len(row)] if row[1:] else row for row in rows]
    else:
        for row in (row for row in rows[start:200] if len(row) > max(filled, 1)):
            row[filled] = odd
    return "\n".join(map(separator.join, rows))


def _places(value):
    for key in value if isinstance(value, dict) else range(min(len(value), 2)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


def _json(content, rng):
    root = [json.loads(content)]
    places = list(_places(root))
    (holder, key), (elsewhere, other) = rng.choices(places, k=2)
    old, choice = holder[key], rng.random()
    alike = [h[k] for h, k in places if type(h[k]) is type(old) and h[k] != old]
    if choice < 0.1 and holder is not root:
        del holder[key]
    elif choice < 0.15:
        holder[key] = "<deep>"
    elif choice < 0.35 and isinstance(old, list) and old:
        holder[key] = _reordered(old, rng)
    elif choice < 0.45 and isinstance(holder, dict):
        holder[_odd_text(rng, key)] = holder.pop(key)
    elif choice < 0.6:
        holder[key] = copy.deepcopy(rng.choice(alike or [elsewhere[other]]))
    elif choice < 0.8:
        holder[key] = rng.choice([v for v in VALUES if type(v) is type(old)])
    else:
        holder[key] = rng.choice(VALUES)
    depth = rng.choice([50, 400, 100_000])
    return json.dumps(root[0]).replace('"<deep>"', "[" * depth + "]" * depth).encode()


def _json_lines(content, rng):
    lines = content.splitlines()
    at = rng.randrange(len(lines))
    lines[at] = damaged(rng.choice(["a.json", "a.json", "a.txt"]), lines[at], rng)
    return b"\n".join(lines)


def odd_array(array, rng):
    """Another shape, type or order, or an odd value in one place or all."""
    spoilt, kind = array.copy(), array.dtype.kind
    odd = {"f": [0, -1, 1e-38, 3e38, -3e38, np.nan], "i": [0, 1, -1, -2, array.size, 2**31 - 1]}
    if array.size and rng.random() < 0.45:
        where = rng.choice([slice(None), 0, -1, rng.randrange(array.size)])
        value = rng.choice([*odd.get(kind, []), rng.choice(array.ravel())])
        spoilt.reshape(-1)[where] = np.array([value]).astype(array.dtype)[0]
        return spoilt
    other = rng.choice([code for code in "?bfdSO" if code != array.dtype])
    shapes = (
        array[:-1], array[:1], array[:0], array[::-1], array[..., :-1], array[..., :0], array.T,
        array[None], array[..., None], array.ravel(), np.concatenate([array, array]),
        np.empty((10**9, 0), array.dtype), np.zeros(array.shape, other),
    )  # fmt: skip
    return rng.choice(shapes)


def _npy(content, rng):
    if rng.random() < 0.05:
        claim = rng.choice([b"(99999999999,", b"(-1,", b"((((", b"(" + b"9" * 30 + b","])
        return re.sub(rb"\(\d+,", claim, content, count=1)
    np.save(buffer := io.BytesIO(), odd_array(np.load(io.BytesIO(content)), rng))
    return buffer.getvalue()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def _members(members, rng):
    name = rng.choices([*members], [len(members) if "manifest" in n else 1 for n in members])[0]
    content = members.pop(name)
    if rng.random() < 0.05:
        return members | {_odd_text(rng, name): content}
    return members | {name: damaged(name, content, rng)}


def _zip(content, rng):
    return zipped(_members(unzipped(content), rng))


def _tar(content, rng):
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        members = {each.name: archive.extractfile(each).read() for each in archive}
    return tarred(_members(members, rng))


def _hdf5(content, rng):
    """The tree of groups, arrays and attributes. The bytes below it are HDF5's to judge."""
    import h5py

    with h5py.File(buffer := io.BytesIO(content), "r+") as file:
        file.visit((names := []).append)
        name = "uns/moltwin" if "uns/moltwin" in file and rng.random() < 0.4 else rng.choice(names)
        node, choice = file[name], rng.random()
        attributes, old = dict(node.attrs), node[()] if isinstance(node, h5py.Dataset) else None
        if choice < 0.2 and attributes:
            node.attrs[rng.choice([*attributes])] = rng.choice(["", "x", 7, [10**9] * 2, ["x"]])
        elif choice < 0.3 or old is None:
            del file[name]
        else:
            dtype, shape = node.dtype, node.shape
            del file[name]
            if name == "uns/moltwin":
                file[name] = _json(old, rng)
            elif choice < 0.4 or not shape:  # vast, but never written
                file.create_dataset(name, (10**10, *(shape or ())[1:]), dtype, chunks=True)
            elif (new := odd_array(old, rng)).dtype == old.dtype:
                file.create_dataset(name, data=new, dtype=dtype)
            else:
                file[name] = np.zeros(shape, rng.choice("?bfS"))
            file[name].attrs.update(attributes)
    return buffer.getvalue()


_STRUCTURED = {
    "json": _json, "geojson": _json, "jsonl": _json_lines, "npy": _npy, "tar": _tar, "mtw": _zip,
    "xlsx": _zip, "ods": _zip, "h5mu": _hdf5, "h5ad": _hdf5,
}  # fmt: skip
