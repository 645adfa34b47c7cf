"""The Python that does what a command does, where that takes more than a line."""

from pathlib import Path

import moltwin as mt
from benchmarks.table.inputs import MPP
from moltwin.pathology import pgmrc
from moltwin.slides import images, labelling
from moltwin.slides.nuclei import evaluation as nuclei_evaluation
from moltwin.slides.nuclei import training as nuclei_training
from moltwin.slides.training.examples import read_examples
from moltwin.slides.tumour import evaluation, prediction, tiling, training
from moltwin.slides.tumour.inference import TumourNetwork


def demo(seed):
    mt.write_report(mt.search(mt.simulate(seed=seed).cohort, seed=seed), "out")


def run(seed):
    for step in mt.run("study", out="out", seed=seed).steps.values():
        if step.error:
            raise step.error


def train_entities(steps, seed):
    pgmrc.train("marked.jsonl", "out", steps=steps, seed=seed)


def evaluate_entities(_):
    pgmrc.evaluate("entities", "held_back.jsonl")


def segment(_):
    labelling.write_labels(labelling.segment_image(Path("scan.png"), mpp=MPP), Path("out.png"))


def train_nuclei(steps, seed):
    nuclei_training.train([read_examples("outlined", MPP)], "out.onnx", steps=steps, seed=seed)


def evaluate_nuclei(_):
    nuclei_evaluation.evaluate(read_examples("outlined", MPP))


def label_tumour(seed):
    tiling.make_labels("he.png", "ihc.png", "out", mpp=1, seed=seed)


def train_tumour(steps, seed):
    training.train(read_examples("glands", 1), "out.onnx", steps=steps, seed=seed)


def evaluate_tumour(_):
    evaluation.evaluate(read_examples("glands", 1), TumourNetwork.load("tumour.onnx"))


def predict_tumour(_):
    found = prediction.predict("he.png", TumourNetwork.load("tumour.onnx"), mpp=1)
    images.save_picture(found.mask.astype("uint8") * 255, Path("out.png"))
