import io
import json
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pandas as pd
import pytest
import torch

from moltwin.errors import InputError
from moltwin.pathology import pgmrc
from moltwin.pathology.entities import FIELD_QUERIES, Entity
from moltwin.pathology.pgmrc import Document, optimiser
from moltwin.pathology.pgmrc.windows import assign, split
from tests.pgmrc.conftest import planted, write_jsonl

TRAINING, TEST = planted(80, 0), planted(12, 1)
TEXTS = [document.text for document in TEST]


@pytest.fixture(scope="module")
def trained(bases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    return pgmrc.train(TRAINING, folder, base=bases["bart"], steps=300, learning_rate=0.01), folder


def test_it_learns_discontinuous_and_overlapping_entities(trained):
    result = pgmrc.evaluate(trained[0], TEST)
    for subset in ("overall", "discontinuous", "overlapping"):
        assert result.scores("pgmrc", subset)["f1"] > 0.9


def test_a_saved_model_is_plain_files_that_load_without_the_network(trained, monkeypatch):
    model, folder = trained
    assert {path.suffix for path in folder.glob("[!.]*")} == {
        ".json",
        ".safetensors",
    }
    monkeypatch.delattr(socket, "socket")
    loaded = pgmrc.load_model(folder)
    assert loaded.types == ("organ", "part")
    assert loaded.find(TEXTS) == model.find(TEXTS)
    assert loaded.find(["", " \n"]) == [[], []]


def test_every_prompt_and_the_query_reach_the_loss(trained):
    network, tokenizer = trained[0].network, trained[0].tokenizer
    windows = split(TEST[0].text, tokenizer)
    assign(TEST[0].entities, trained[0].types, windows)
    # Keys and values of one encoder layer, and of one decoder layer's attention to it.
    prompts = [prompt.vectors for prompt in network.prompts]
    assert len(prompts) == 4
    gradients = torch.autograd.grad(network.loss(windows), [*prompts, network.kinds])
    assert all(gradient.abs().sum() > 0 for gradient in gradients)


@pytest.mark.parametrize("family", ["t5", "mt5", "bart", "mbart"])
def test_decoding_with_a_cache_equals_decoding_without(bases, family, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)  # for single precision
    pgmrc.train(TRAINING, tmp_path, base=bases[family], steps=1)
    model = pgmrc.load_model(tmp_path)
    network, windows = model.network, [split(text, model.tokenizer)[0] for text in TEXTS[:3]]
    torch.manual_seed(0)
    torch.nn.init.normal_(network.aim.weight, std=2)
    torch.nn.init.normal_(network.tag.weight, std=2)
    cached, point, history = network.answer(windows), network._point, {}

    def afresh(reading, pairs, steps, cache, remember):
        for pair, step in zip(pairs, steps, strict=True):
            history.setdefault(pair, []).extend(step)
        chances, cache = point(reading, pairs, [history[pair] for pair in pairs], remember=True)
        return chances[:, -1:], cache

    monkeypatch.setattr(network, "_point", afresh)
    assert len(cached) > 5
    assert network.answer(windows) == cached


class StopAfter:
    def __init__(self, steps):
        self.steps = steps

    @contextmanager
    def stage(self, label, total):
        def advance(_):
            self.steps -= 1
            if not self.steps:
                raise KeyboardInterrupt

        yield advance


def test_a_stopped_run_resumes_to_the_same_weights(bases, tmp_path, monkeypatch):
    def weights(name, **options):
        pgmrc.train(TRAINING, tmp_path / name, base=bases["t5"], steps=6, **options)
        return pgmrc.load_model(tmp_path / name).network.state_dict()

    monkeypatch.setattr(optimiser, "_CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        weights("stopped", progress=StopAfter(4))
    with pytest.raises(InputError, match="--overwrite"):
        weights("stopped", seed=1)
    resumed, whole = weights("stopped", progress=StopAfter(3)), weights("whole")
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)
    assert not torch.equal(weights("other", seed=1)["kinds"], whole["kinds"])
    torch.testing.assert_close(weights("whole", progress=StopAfter(1)), whole, rtol=0, atol=0)


def test_a_time_budget_ends_training(bases, tmp_path):
    model = pgmrc.train(TRAINING, tmp_path, base=bases["t5"], minutes=1e-9, steps=100)
    assert model.training.steps == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 0}, "--steps is 0"),
        ({"minutes": float("nan")}, "--minutes"),
        ({"queries": {"orgn": "?"}}, "Did you mean 'organ'"),
        ({"queries": "absent.json"}, "could not be read as queries"),
        ({"queries": {"organ": "why " * 600}}, "the limit is 512"),
        ({"base": "/no/such/folder"}, "could not be loaded"),
    ],
)
def test_bad_settings_are_refused_and_cost_no_model(trained, bases, options, message):
    with pytest.raises(InputError, match=message):
        pgmrc.train(TRAINING, trained[1], overwrite=True, **{"base": bases["t5"]} | options)
    assert (trained[1] / "pgmrc.json").exists()


def test_a_model_that_cannot_read_the_script_is_refused(bases, tmp_path):
    document = Document("a", "\u795e\u7ecf\u4fb5\u72af", [Entity("pni", ((0, 4),))])
    with pytest.raises(InputError, match=r"cannot read \d+% of this text"):
        pgmrc.train([document], tmp_path, base=bases["t5"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "newer moltwin"),
        ({"backbone": {"model_type": "mine", "auto_map": {"AutoModel": "a.B"}}}, "type 'mine'"),
        ({"queries": {"organ": "organ"}}, "damaged"),
        ({"training": None}, "damaged"),
    ],
)
def test_a_folder_that_is_not_as_saved_is_refused(trained, tmp_path, change, message):
    manifest = shutil.copytree(trained[1], tmp_path / "model") / "pgmrc.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | change))
    with pytest.raises(InputError, match=message):
        pgmrc.load_model(manifest.parent)


def test_torch_is_optional(monkeypatch):
    code = (
        "import sys, moltwin.report.pgmrc; from moltwin.pathology.pgmrc import train;"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    monkeypatch.setattr("moltwin.errors.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'-m pip install "moltwin\[neural\]"'):
        pgmrc.load_model("model")


def test_the_commands_train_score_and_report(bases, command, tmp_path):
    def marked_up(documents, name):
        for d in documents:
            yield Document(d.name, d.text, [Entity(name, e.spans) for e in d.entities])

    model, out = tmp_path / "model", tmp_path / "scores"
    training = write_jsonl(marked_up(TRAINING, "<b>"), tmp_path / "train.jsonl")
    test = write_jsonl(marked_up(TEST, "<b>"), tmp_path / "test.jsonl")
    ran = command("reports", "train", training, "--out", model, "--base", bases["t5"], "--steps", 2)
    assert (ran.code, ran.out) == (0, "")
    assert "for 2 steps" in ran.err
    ran = command("reports", "evaluate", model, test, "--out", out)
    table = pd.read_csv(io.StringIO(ran.out), index_col=["subset", "method"])
    summary = json.loads((out / "summary.json").read_text())
    assert summary["dictionary"]["overall"]["f1"] == pytest.approx(
        table.loc[("overall", "dictionary"), "f1"], abs=1e-3
    )
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "does not beat a dictionary" in page
    assert "type &lt;b&gt;" in page
    assert command("reports", "evaluate", tmp_path, test).code == 2


def pathology_report(size, verdict):
    text = f"Pancreas, Whipple: ductal adenocarcinoma. The tumour is {size}. {verdict}."
    spans = {"size_mm": size, "pni": verdict}
    entities = [Entity(k, ((text.index(v), text.index(v) + len(v)),)) for k, v in spans.items()]
    return Document(size, text, entities)


def test_a_pretrained_model_fills_the_fields_of_a_report(command, tmp_path):
    verdicts = ["Perineural invasion is present", "No perineural invasion"]
    reports = [pathology_report(f"{1 + n / 5:.1f} cm", verdicts[n % 2]) for n in range(16)]
    model = pgmrc.train(reports, tmp_path / "model", steps=40, decoder_layers=1)
    assert model.queries == {name: FIELD_QUERIES[name] for name in ("pni", "size_mm")}
    new = pathology_report("4.5 cm", verdicts[1])
    assert model.find([new.text]) == [new.entities]

    (tmp_path / "P1.txt").write_text(new.text)
    ran = command("reports", "extract", tmp_path / "P1.txt", "--model", tmp_path / "model")
    assert list(ran.table.loc["P1", ["size_mm", "pni"]]) == [45, "absent"]
