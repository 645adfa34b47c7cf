"""Running a network that `slides.training.export` wrote, on one thread and without PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as faults

from moltwin.arrays import Codes, Singles
from moltwin.errors import InputError, require_known_format

FORMAT_VERSION = 1
RECORD_KEY = "moltwin"

_UNREADABLE = (faults.InvalidProtobuf, faults.InvalidArgument, faults.InvalidGraph, faults.Fail)


class OnnxNetwork:
    """A network of one `kind`, with the `record` that was saved beside its weights."""

    def __init__(self, path: str | Path, kind: str) -> None:
        self.path, self.kind = Path(path), kind
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every size of image
        wrong = InputError(f"{path} is no {kind} network. Make one with `slides {kind} train`.")
        try:
            self._engine = onnxruntime.InferenceSession(
                self.path.read_bytes(), options, providers=["CPUExecutionProvider"]
            )
        except _UNREADABLE as error:
            raise wrong from error
        notes = self._engine.get_modelmeta().custom_metadata_map
        self.record: dict[str, Any] = json.loads(notes.get(RECORD_KEY, "{}"))
        if self.record.get("kind") != kind:
            raise wrong
        require_known_format(self.record["format_version"], FORMAT_VERSION, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxNetwork, (self.path, self.kind)

    def __call__(self, rgb: Codes) -> Singles:
        """The maps of one H x W x 3 image, channels first."""
        return np.asarray(self._engine.run(None, {"rgb": np.ascontiguousarray(rgb[None])})[0][0])
