"""One row for each command, as a user would type it among the files of `inputs.MAKERS`.

An analysis that a study can declare needs no more: its line also gives its Python step, and its
web job if there is one. The other rows say what they call.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from typer.main import get_command

import moltwin as mt
from benchmarks.table import calls, peers
from benchmarks.table.inputs import MAKERS, MPP, SEARCHED
from benchmarks.table.peers import Peer
from moltwin.cli import app
from moltwin.web.runs import RUNS
from moltwin.workflow import ANALYSES, Step, perform

PATIENT, STEPS = "SIM-00001", 3
_APP = get_command(app)


@dataclass(frozen=True)
class Growth:
    """The usual input, whose first number is the one that grows tenfold."""

    usual: str
    sizes: tuple[str, ...] = ("small", "usual", "large")


FIXED = Growth("", ("usual",))
COHORT = Growth("74 patients x 6,363")
BOTH_WAYS = Growth(COHORT.usual, (*COHORT.sizes, "wide"))
STORE, PATIENTS = Growth("74 stored patients"), Growth("1,000 patients")
IMAGE, IMAGES, TEXTS = Growth("1 megapixel"), Growth("10 images"), Growth("10 texts")


@dataclass(frozen=True)
class Row:
    """`python` takes the seed. `web` takes a `Site`, prepares, and gives the call to be timed."""

    line: str
    growth: Growth
    python: Callable | None = None
    web: Callable | None = None
    peer: Peer | None = None
    variant: str = ""
    needs: tuple[str, ...] = ()
    compiles: bool = False

    def resolved(self):
        """The command's name, the command, and its arguments."""
        command, names, words = _APP, [], self.line.split()
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words[0]]
            names.append(words.pop(0))
        return " ".join(names), command, words

    @property
    def command(self):
        return self.resolved()[0]

    @property
    def name(self):
        return ", ".join(filter(None, [self.command or self.line, self.variant]))

    @property
    def label(self):
        command, comma, variant = self.name.partition(",")
        return f"`{command}`{comma}{variant}"

    @property
    def inputs(self):
        return [word for word in (*self.resolved()[2], *self.needs) if word in MAKERS]

    def words(self, seed):
        return [*self.line.split(), *["--seed", str(seed)] * bool(self.command)]

    def offers(self, interface):
        return {
            "command": True,
            "python": bool(self.python) or self.command in ANALYSES,
            "web": bool(self.web) or self.command in RUNS,
        }[interface]

    def step(self, seed):
        """The analysis, its cohort and the options that the line gives."""
        name, command, words = self.resolved()
        parsed = command.make_context(name, [*words, "--seed", str(seed)])
        typed = {
            key: value[0] if isinstance(value, tuple | list) else value
            for key, value in parsed.params.items()
            if parsed.get_parameter_source(key).name == "COMMANDLINE"
        }
        options = {key: value for key, value in typed.items() if key in ANALYSES[name].options}
        return name, typed.get("cohort") or typed.get("cohorts") or (), options

    def in_python(self, seed):
        if self.python:
            self.python(seed)
        else:
            perform(Step(*self.step(seed)), "out")

    def on_site(self, site, seed):
        return self.web(site) if self.web else site.job(*self.step(seed))


def _request(method, path, body=None, **query):
    return lambda site: partial(site.call, method, path, json=body, params=query)


def _twin(words, python, web):
    line = f"twin {words} --workspace store"
    return Row(line, STORE, lambda _: python(mt.TwinStore("store")), web)


def _import_other(site):
    return _request("POST", "/patients/import", {"cohort": site.cohort("other")})(site)


# fmt: off
ROWS = (
    Row("--help", FIXED),
    Row("demo --out out", FIXED, calls.demo),
    Row("demo --out out", FIXED, variant="first run, with compiling", compiles=True),
    Row("download paad", COHORT, lambda _: mt.download("paad"), needs=("paad.tar.gz",)),
    Row("init cohort", COHORT, lambda _: mt.init("cohort")),
    Row(
        "inspect cohort", BOTH_WAYS, lambda _: mt.inspect(mt.read("cohort")),
        lambda site: partial(site.upload, "cohort"), peers.READING,
    ),
    Row("inspect cohort --out out", BOTH_WAYS, variant="with the report"),
    Row(
        "export cohort --out out.h5mu", COHORT,
        lambda _: mt.write_h5mu(mt.read("cohort"), "out.h5mu"),
    ),
    Row("marker cohort --out out", BOTH_WAYS, peer=peers.MARKER),
    Row(f"search cohort --analytes {SEARCHED} --out out", BOTH_WAYS, peer=peers.SEARCH),
    Row(
        "fit cohort --out out.mtw", BOTH_WAYS,
        lambda seed: mt.fit(mt.read("cohort"), seed=seed).save("out.mtw"), peer=peers.FIT,
    ),
    Row(
        "predict model.mtw other", COHORT, lambda _: mt.load("model.mtw").predict(mt.read("other")),
    ),
    Row("pathways cohort --gene-sets sets.gmt --out out", COHORT, peer=peers.PATHWAYS),
    Row(f"panel cohort --analytes {SEARCHED} --max-size 20 --out out", BOTH_WAYS, peer=peers.PANEL),
    Row("validate model.mtw other --out out", COHORT, peer=peers.VALIDATE),
    Row("cross-validate cohort --site site --out out", COHORT),
    Row(
        "recalibrate model.mtw other --out out.mtw", COHORT,
        lambda _: mt.recalibrate(mt.load("model.mtw"), mt.read("other")).save("out.mtw"),
    ),
    Row("explain model.mtw other --out out", BOTH_WAYS, peer=peers.EXPLAIN),
    Row("card model.mtw --out out", COHORT),
    Row("signature derive cohort --out out", BOTH_WAYS),
    Row("signature score genes.txt cohort --out out", COHORT, peer=peers.SIGNATURE),
    Row("subtypes cohort --analyte rna --out out", COHORT, peer=peers.SUBTYPES),
    Row("groups cohort --by site --out out", BOTH_WAYS, peer=peers.GROUPS),
    Row("enrich cohort --gene-sets sets.gmt --out out", BOTH_WAYS, peer=peers.ENRICH),
    Row("correlate cohort pathology rna --out out", BOTH_WAYS),
    Row(
        "reports extract reports.jsonl --out out", Growth("100 reports"),
        web=lambda site: partial(site.read_reports, "reports.jsonl"), peer=peers.REPORTS,
    ),
    Row(
        f"reports train marked.jsonl --steps {STEPS} --out out", TEXTS,
        partial(calls.train_entities, STEPS), variant=f"{STEPS} steps",
    ),
    Row("reports evaluate entities held_back.jsonl", TEXTS, calls.evaluate_entities),
    Row(
        "stage --t T2 --n N1", FIXED, lambda _: mt.stage("T2", "N1"),
        _request("POST", "/stage", {"t": "T2", "n": "N1"}),
    ),
    Row("staging fit resections --out out", PATIENTS, peer=peers.STAGING),
    Row(
        f"slides features scans --mpp {MPP} --out out.csv", Growth("2 images of a megapixel"),
        peer=peers.NUCLEAR_FEATURES,
    ),
    Row(
        f"slides segment scan.png --mpp {MPP} --out out.png", IMAGE, calls.segment,
        peer=peers.NUCLEI,
    ),
    Row(
        f"slides nuclei train outlined --mpp {MPP} --steps {STEPS} --out out.onnx", IMAGES,
        partial(calls.train_nuclei, STEPS), variant=f"{STEPS} steps",
    ),
    Row(f"slides nuclei evaluate outlined --mpp {MPP}", IMAGES, calls.evaluate_nuclei),
    Row("slides tumour labels he.png ihc.png --mpp 1 --out out", IMAGE, calls.label_tumour),
    Row(
        f"slides tumour train glands --mpp 1 --steps {STEPS} --out out.onnx", IMAGES,
        partial(calls.train_tumour, STEPS), variant=f"{STEPS} steps",
    ),
    Row(
        "slides tumour evaluate glands --network tumour.onnx --mpp 1", IMAGES,
        calls.evaluate_tumour,
    ),
    Row(
        "slides tumour predict he.png --network tumour.onnx --mpp 1 --out out.png", IMAGE,
        calls.predict_tumour,
    ),
    Row("treatment trial --arm arm --randomised --out out", PATIENTS, peer=peers.TREATMENT),
    # The web app keeps one store for all these, so those that take something away come last.
    _twin(
        f"show {PATIENT} --out out.html",
        lambda store: mt.write_report(store.show(PATIENT), "out.html"),
        _request("GET", "/patients/twin.html", patient=PATIENT),
    ),
    _twin(
        f"add {PATIENT} age=61", lambda store: store.add(PATIENT, "age=61"),
        _request("POST", "/patients/entries", {"values": {"age": 61}}, patient=PATIENT),
    ),
    _twin(
        f"record {PATIENT}", lambda store: store.entries(PATIENT),
        _request("GET", "/patients/entries", patient=PATIENT),
    ),
    _twin(
        "list", lambda store: store.patients(limit=1000), _request("GET", "/patients", limit=1000),
    ),
    _twin("models", lambda store: store.models(), _request("GET", "/models")),
    _twin(
        f"export {PATIENT}", lambda store: store.export(PATIENT),
        _request("GET", "/patients/export", patient=PATIENT),
    ),
    _twin("import other", lambda store: store.import_cohort(mt.read("other")), _import_other),
    _twin(
        "load model.mtw", lambda store: store.load_model("model.mtw"),
        lambda site: partial(site.send, "/models/files", [site.inputs("model.mtw")]),
    ),
    _twin(
        f"withdraw {PATIENT} 1", lambda store: store.withdraw(PATIENT, 1),
        _request("POST", "/patients/withdrawals", {"entry": 1}, patient=PATIENT),
    ),
    _twin(
        f"erase {PATIENT} --yes", lambda store: store.erase(PATIENT),
        _request("DELETE", "/patients", patient=PATIENT),
    ),
    _twin(
        "unload risk", lambda store: store.unload_model("risk"),
        _request("DELETE", "/models", name="risk"),
    ),
    Row(
        "run study --out out", COHORT, calls.run,
        variant="inspect, search and validate", needs=("other",),
    ),
    Row("serve --workspace store", STORE, variant="until its first answer"),
)
# fmt: on
