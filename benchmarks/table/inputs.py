"""The generated files that the rows name, at each size."""

import json
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from skimage.draw import ellipse

import moltwin as mt
from benchmarks.common import write_cohort
from benchmarks.planted_trials import planted
from benchmarks.restains import restained
from benchmarks.staging import resected

SEARCHED = "clinical,rna,plasma_protein,lipid"  # 15 combinations; demo has all 1,023
MPP = 0.25


@dataclass(frozen=True)
class Size:
    """A cohort's shape, and how much there is of anything else, as a multiple of the usual."""

    heading: str
    patients: int
    features: int
    times: float

    def of(self, usual):
        return max(1, round(usual * self.times))


SIZES = {
    "small": Size("Small", 50, 600, 0.2),
    "usual": Size("Usual", 74, 6363, 1),
    "large": Size("Ten times", 750, 6363, 10),
    "wide": Size("Ten times the features", 74, 60_000, 1),
}


@dataclass(frozen=True)
class Inputs:
    """`inputs(name)` is the path of that input, which is made when it is first asked for."""

    root: Path
    size_name: str
    seed: int

    @property
    def size(self):
        return SIZES[self.size_name]

    def path(self, name):
        return self.root / ("small" if name in _TRAINED_ONCE else self.size_name) / name

    def __call__(self, name):
        path = self.path(name)
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            own = Inputs(self.root, path.parent.name, self.seed)
            with TemporaryDirectory(dir=self.root) as folder:  # a failure must leave no part
                MAKERS[name](Path(folder, name), own, np.random.default_rng(self.seed))
                Path(folder, name).rename(path)
        return path


def _hospital(path, inputs, rng):
    """`cohort` and `other` are halves of one population, with three sites in each."""
    count = inputs.size.patients
    both = mt.simulate(2 * count, features=inputs.size.features, seed=inputs.seed).cohort
    own = both.take(both.patients[:count] if path.name == "cohort" else both.patients[count:])
    sites = rng.permutation(np.resize(["north", "south", "west"], count))
    write_cohort(mt.Cohort(own.clinical.assign(site=sites), own.analytes), path)


def _model(path, inputs, _):
    mt.fit(mt.read(inputs("cohort")), seed=inputs.seed).save(path)


def _genes(inputs):
    return pd.read_csv(inputs("cohort") / "rna.csv", index_col=0, nrows=0).columns


def _gene_sets(path, inputs, rng):
    """As many as the hallmark collection has."""
    genes = _genes(inputs)
    sets = (rng.choice(genes, rng.integers(20, 100), replace=False) for _ in range(50))
    path.write_text("".join("\t".join([f"set{k}", "", *own]) + "\n" for k, own in enumerate(sets)))


def _gene_list(path, inputs, rng):
    path.write_text("\n".join(rng.choice(_genes(inputs), 40, replace=False)))


def _study(path, inputs, _):
    shutil.copytree(inputs("cohort"), path)
    search = f'[steps.search]\nanalytes = "{SEARCHED}"\n'
    validate = '[steps.validate]\nmodel = "search"\ncohort = "../other"\n'
    (path / "study.toml").write_text(f"[steps.inspect]\n{search}{validate}")


def _archive(path, inputs, _):
    """A cBioPortal study in name, since `download` only checks and unpacks it."""
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        archive.add(inputs("cohort"), "paad")
        archive.add(inputs("cohort") / "clinical.csv", "paad/data_clinical_patient.txt")
        archive.addfile(tarfile.TarInfo("paad/meta_study.txt"))


def _store(path, inputs, _):
    store = mt.TwinStore(path)
    store.import_cohort(mt.read(inputs("cohort")))
    store.load_model(inputs("model.mtw"), "risk")


def _resections(path, inputs, _):
    write_cohort(mt.Cohort(resected(inputs.size.of(1000), inputs.seed, 0.6, 0.5)), path)


def _trial(path, inputs, _):
    trial, _ = planted(inputs.seed, "survival", inputs.size.of(1000), 30, modifier="marker")
    table = pd.DataFrame(trial.x).add_prefix("x").add_prefix("P", axis=0).rename_axis("patient_id")
    table = table.assign(arm=trial.arm * 1, os_months=trial.y, os_event=trial.event * 1)
    write_cohort(mt.Cohort(table), path)


def _report(rng):
    """Its text, of about 2,500 characters, and the words that give the size and the nodes."""
    size, nodes = f"{rng.uniform(1, 6):.1f} cm", f"{rng.integers(6)} of {rng.integers(12, 30)}"
    blocks = (f"Block A{k} holds a section of duodenum, pancreas and fat." for k in range(40))
    lines = [
        "SPECIMEN: Pancreaticoduodenectomy.",
        f"DIAGNOSIS: Ductal adenocarcinoma of the pancreas, grade {rng.integers(1, 4)}.",
        f"Tumour size: {size}. Metastatic carcinoma in {nodes} lymph nodes.",
        f"Perineural invasion: {rng.choice(['present', 'absent'])}. All margins are free.",
        f"GROSS DESCRIPTION: {' '.join(blocks)}",
    ]
    return "\n".join(lines), {"size": size, "nodes": nodes}


def _write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def _reports(path, inputs, rng):
    count = inputs.size.of(100)
    _write_lines(path, ({"patient_id": f"P{k}", "text": _report(rng)[0]} for k in range(count)))


def _annotated(path, inputs, rng):
    def record():
        text, found = _report(rng)
        spans = {kind: [[at := text.index(own), at + len(own)]] for kind, own in found.items()}
        entities = [{"type": kind, "spans": own} for kind, own in spans.items()]
        return {"text": text.partition("\nGROSS")[0], "entities": entities}

    rng = np.random.default_rng([inputs.seed, len(path.name)])  # the two files' texts must differ
    _write_lines(path, (record() for _ in range(inputs.size.of(10))))


def _tissue(rng, side, radius=13):
    """Pink tissue with purple nuclei, and their labels."""
    labels, step = np.zeros((side, side), np.uint16), round(3.4 * radius)
    centres = np.mgrid[step:side:step, step:side:step].reshape(2, -1).T
    for number, centre in enumerate(centres + rng.uniform(-0.5, 0.5, centres.shape) * radius, 1):
        radii = rng.uniform(0.7, 1.15, 2) * radius
        labels[ellipse(*centre, *radii, labels.shape, rng.uniform(0, np.pi))] = number
    noise = rng.integers(-15, 15, (side, side, 3), np.int16)
    colours = np.array([(225, 150, 200), (95, 50, 140)], np.int16)
    return (colours[np.minimum(labels, 1)] + noise).astype(np.uint8), labels


def _glands(rng, side):
    """Tissue at a micron per pixel, with darker patches of tumour, and their mask."""
    rgb, _ = _tissue(rng, side, radius=4)
    coarse = rng.normal(size=(side // 50 + 2,) * 2)
    mask = ndimage.zoom(coarse, side / len(coarse), order=2) > 0.3
    rgb[mask] -= np.uint8(30)
    return rgb, mask.astype(np.uint8) * 255


def _save(pixels, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, compress_level=1)


def _side(inputs):
    return round(1000 * inputs.size.times**0.5)


def _slides(path, inputs, rng):
    for number in range(inputs.size.of(2)):
        _save(_tissue(rng, 1024)[0], path / f"P{number}.png")


def _restain(path, inputs, rng):
    rgb, mask = _glands(rng, _side(inputs))
    _save(restained(rgb, mask > 0, rng, degrees=5)[0], path)


def _examples(draw):
    def make(path, inputs, rng):
        for number in range(inputs.size.of(10)):
            for folder, pixels in zip(("images", "masks"), draw(rng, 256), strict=True):
                _save(pixels, path / folder / f"{number}.png")

    return make


def _tumour_network(path, inputs, _):
    from moltwin.slides.training.examples import read_examples
    from moltwin.slides.tumour.training import train

    train(read_examples(inputs("glands"), 1.0), path, steps=1, seed=inputs.seed)


def _entity_model(path, inputs, _):
    from moltwin.pathology import pgmrc

    pgmrc.train(inputs("marked.jsonl"), path, steps=10, seed=inputs.seed)


MAKERS = {
    "cohort": _hospital,
    "other": _hospital,
    "model.mtw": _model,
    "sets.gmt": _gene_sets,
    "genes.txt": _gene_list,
    "study": _study,
    "paad.tar.gz": _archive,
    "store": _store,
    "resections": _resections,
    "trial": _trial,
    "reports.jsonl": _reports,
    "marked.jsonl": _annotated,
    "held_back.jsonl": _annotated,
    "entities": _entity_model,
    "scans": _slides,
    "scan.png": lambda path, inputs, rng: _save(_tissue(rng, _side(inputs))[0], path),
    "he.png": lambda path, inputs, rng: _save(_glands(rng, _side(inputs))[0], path),
    "ihc.png": _restain,
    "outlined": _examples(_tissue),
    "glands": _examples(_glands),
    "tumour.onnx": _tumour_network,
}
_TRAINED_ONCE = ("entities", "tumour.onnx")  # a network costs the same, whatever it learned from
