"""Saving a trained network as ONNX, for `slides.runtime` to run without PyTorch."""

import io
import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn

from moltwin.files import replacing
from moltwin.slides.runtime import FORMAT_VERSION, RECORD_KEY


class _FromBytes(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: torch.Tensor) -> Any:
        return self.network(rgb.permute(0, 3, 1, 2).float() / 255)


def export(network: nn.Module, path: Path, *, kind: str, record: Mapping[str, Any]) -> None:
    """Write a network with one output. The file takes N x H x W x 3 bytes, and keeps `record`."""
    graph = io.BytesIO()
    example = torch.zeros((1, 64, 64, 3), dtype=torch.uint8)
    with warnings.catch_warnings():
        # The newer exporter needs another package, and writes source paths into the file.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            _FromBytes(network).eval(),
            (example,),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=["rgb"],
            output_names=["maps"],
            dynamic_axes={"rgb": {0: "n", 1: "h", 2: "w"}, "maps": {0: "n", 2: "y", 3: "x"}},
        )
    model = onnx.load_from_string(graph.getvalue())
    content = {"kind": kind, "format_version": FORMAT_VERSION, **record}
    onnx.helper.set_model_props(model, {RECORD_KEY: json.dumps(content)})
    with replacing(path) as temporary:
        temporary.write_bytes(model.SerializeToString())
