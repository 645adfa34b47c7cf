"""The network: an encoder of queries and text, prompts in attention, and a pointer decoder."""

import inspect
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from moltwin.pathology.pgmrc.grammar import AGAIN, END, RESUME, START, Answer, Step, lesson
from moltwin.pathology.pgmrc.windows import Pointers, Window

PROMPTS = 8

_DROPOUT = 0.1
_FARTHEST = 24
# The decoder is not asked about a type if no token has even this logit (5%) of starting one.
_FAINT = -3.0
_PRIOR = -4.5
_NEVER = -1e4
# Few distinct shapes let the CPU's matrix kernels be reused.
_WIDTH_STEP = 8
_KEYS_AND_VALUES = re.compile(
    r"(encoder\..*(SelfAttention|self_attn)|decoder\..*(EncDecAttention|encoder_attn))\.[kv](_proj)?"
)


class _Prompt(nn.Module):
    """Learned keys or values for one attention layer, in the places held at the input's front."""

    def __init__(self, projection: nn.Linear) -> None:
        super().__init__()
        self.vectors = nn.Parameter(0.02 * torch.randn(PROMPTS, projection.out_features))
        projection.register_forward_hook(self._insert)

    def _insert(self, _module: nn.Module, _inputs: Any, output: Tensor) -> Tensor:
        prompts = self.vectors.to(output.dtype).expand(len(output), -1, -1)
        return torch.cat([prompts, output[:, PROMPTS:]], dim=1)


@dataclass(frozen=True)
class _Reading:
    """A batch of windows after the encoder. Masks and tags have a row for each role."""

    memory: Tensor  # windows x (prompts, queries and tokens) x width
    attended: Tensor
    ids: Tensor  # windows x tokens
    tokens: Tensor  # windows x tokens x width
    queries: Tensor  # windows x types x width
    allowed: Tensor  # windows x roles x tokens
    tags: Tensor  # windows x types x roles x tokens

    def promising(self) -> list[list[bool]]:
        starts = self.tags[:, :, START].masked_fill(~self.allowed[:, None, START], _NEVER)
        return (starts.amax(-1) > _FAINT).tolist()


class Network(nn.Module):
    """A window is encoded once, behind all the queries; each query then has its own decoding.

    A pointer passes along the allowed tokens and stops at each with the probability of its score.
    Every token that is passed over therefore teaches, as it would a tagger.
    """

    def __init__(self, backbone: Any, queries: Sequence[Sequence[int]]) -> None:
        super().__init__()
        config, width = backbone.config, backbone.config.d_model
        self.backbone = backbone.eval()
        backbone.get_input_embeddings().requires_grad_(False)
        self.prompts = nn.ModuleList(
            _Prompt(module)
            for name, module in backbone.named_modules()
            if _KEYS_AND_VALUES.fullmatch(name)
        )
        self._pad, self._end = config.pad_token_id, config.eos_token_id
        self._front = [self._pad] * PROMPTS + [t for q in queries for t in (*q, self._end)]
        self._query_places = list(pairwise(accumulate([PROMPTS, *(len(q) + 1 for q in queries)])))
        self.kinds = nn.Parameter(torch.randn(len(queries), width))
        self.roles = nn.Parameter(torch.randn(RESUME + 1, width))
        self.refine = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
        self.feed = nn.Linear(width, width)
        # Each turns a query or a decoder state into one vector and one offset for each role.
        self.tag = nn.Linear(width, (AGAIN + 1) * (width + 1))
        self.aim = nn.Linear(width, (AGAIN + 1) * (width + 1))
        nn.init.zeros_(self.tag.weight)
        nn.init.zeros_(self.aim.weight)
        self.distance = nn.Parameter(torch.zeros(RESUME + 1, _FARTHEST + 1))
        parameters = inspect.signature(backbone.decoder.forward).parameters
        self._cache = "cache" if "cache" in parameters else "past_key_values"

    @property
    def device(self) -> torch.device:
        return self.kinds.device

    def loss(self, windows: Sequence[Window]) -> Tensor:
        """The negative log-likelihood of the pointers, and of each token's tags, per window."""
        with self._precision():
            reading = self._read(windows, _DROPOUT)
            truth = torch.zeros(reading.tags.shape)
            pairs, lessons = [], []
            for row, (window, likely) in enumerate(zip(windows, reading.promising(), strict=True)):
                for kind, promising in enumerate(likely):
                    if promising or kind in window.targets:
                        pairs.append((row, kind))
                        lessons.append(lesson(window.targets.get(kind, ())))
                        for step, token in lessons[-1]:
                            if token is not None:
                                again = step.role == START and token == step.anchor
                                truth[row, kind, AGAIN if again else step.role, token] = 1
            total = F.binary_cross_entropy_with_logits(
                reading.tags, truth.to(self.device), reading.allowed[:, None], reduction="sum"
            )
            if pairs:
                total = total + self._pointer_loss(reading, pairs, lessons)
        return total / len(windows)

    @torch.inference_mode()
    def answer(self, windows: Sequence[Window]) -> list[tuple[int, int, Pointers]]:
        """The window, type and pointers of each entity, by greedy decoding."""
        with self._precision():
            reading = self._read(windows, 0.0)
            answers = {
                (row, kind): Answer()
                for row, likely in enumerate(reading.promising())
                for kind, promising in enumerate(likely)
                if promising
            }
            pairs, cache = list(answers), None
            while pairs:
                steps = [[step] for pair in pairs if (step := answers[pair].step)]
                chances, cache = self._point(reading, pairs, steps, cache, remember=True)
                nothing = chances.shape[-1] - 1
                for pair, token in zip(pairs, chances[:, 0].argmax(-1).tolist(), strict=True):
                    answers[pair].point(None if token == nothing else token)
                going = [n for n, pair in enumerate(pairs) if answers[pair].step]
                if 0 < len(going) < len(pairs):
                    cache.batch_select_indices(self._tensor(going))
                pairs = [pairs[n] for n in going]
        return [(*pair, entity) for pair, answer in answers.items() for entity in answer.entities]

    def _pointer_loss(
        self,
        reading: _Reading,
        pairs: list[tuple[int, int]],
        lessons: list[list[tuple[Step, int | None]]],
    ) -> Tensor:
        length, nothing = max(map(len, lessons)), reading.ids.shape[1]
        # Padding may point at no token, so "nothing" is certain there and costs nothing.
        idle = (Step(START, -1, nothing), None)
        padded = [steps + [idle] * (length - len(steps)) for steps in lessons]
        chances, _ = self._point(reading, pairs, [[step for step, _ in row] for row in padded])
        right = self._tensor([[nothing if t is None else t for _, t in row] for row in padded])
        return -chances.gather(-1, right[..., None]).sum()

    def _read(self, windows: Sequence[Window], dropout: float) -> _Reading:
        front = len(self._front)
        longest = front + max(len(window.ids) for window in windows) + 1
        length = -(-longest // _WIDTH_STEP) * _WIDTH_STEP
        ids = torch.full((len(windows), length), self._pad)
        attended = torch.zeros_like(ids)
        allowed = torch.zeros(len(windows), AGAIN + 1, length - front, dtype=torch.bool)
        for row, window in enumerate(windows):
            size = len(window.ids)
            ids[row, : front + size + 1] = torch.tensor([*self._front, *window.ids, self._end])
            attended[row, : front + size + 1] = 1
            opens, closes = window.edges()
            allowed[row, :, :size] = torch.tensor([opens, closes, opens, opens])
            allowed[row, [START, AGAIN], window.owned :] = False
        ids, attended, allowed = (part.to(self.device) for part in (ids, attended, allowed))
        # The backbone's own dropout stays off: on a CPU it costs as much as its matrix products.
        embedded = F.dropout(self.backbone.get_input_embeddings()(ids), dropout)
        memory = self.backbone.encoder(inputs_embeds=embedded, attention_mask=attended)[0]
        states = _normal(memory)
        tokens = F.dropout(states[:, front:], dropout)
        tokens = tokens + self.refine(tokens)
        asked = torch.stack([states[:, a:b].mean(1) for a, b in self._query_places], dim=1)
        queries = _normal(asked + self.kinds)
        tags = _match(self.tag(queries), tokens) + _PRIOR
        return _Reading(memory, attended, ids[:, front:], tokens, queries, allowed, tags)

    def _point(
        self,
        reading: _Reading,
        pairs: list[tuple[int, int]],
        steps: list[list[Step]],
        cache: Any = None,
        *,
        remember: bool = False,
    ) -> tuple[Tensor, Any]:
        """Log-probabilities, pairs x steps x (tokens, then nothing), and the decoder's cache."""
        row, kind = self._tensor(pairs).unbind(-1)
        role, anchor, lowest = self._tensor(steps).unbind(-1)
        at, begun = (row[:, None], anchor.clamp(min=0)), (anchor >= 0)[..., None]
        given = _normal(
            reading.queries[row, kind, None] + self.roles[role] + begun * reading.tokens[at]
        )
        words = self.backbone.get_input_embeddings()(reading.ids[at])
        output = self.backbone.decoder(
            inputs_embeds=begun * words + words.std(-1, keepdim=True) * self.feed(given),
            encoder_hidden_states=reading.memory[row],
            encoder_attention_mask=reading.attended[row],
            use_cache=remember,
            **{self._cache: cache},
        )
        by_role = _match(self.aim(_normal(output[0]) + given), reading.tokens[row])
        by_role = by_role + reading.tags[row, kind, None]
        place = torch.arange(reading.ids.shape[1], device=self.device)
        ahead = place - anchor[..., None]
        channel = torch.where((role == START)[..., None] & (ahead == 0), AGAIN, role[..., None])
        scores = by_role.gather(2, channel[:, :, None])[:, :, 0]
        # Scaled so that this small table learns as fast as the sums over a whole vector do.
        scores = scores + 10 * self.distance[role[..., None], ahead.clamp(0, _FARTHEST)]
        allowed = reading.allowed[row[:, None], role] & (place >= lowest[..., None])
        scores = scores.masked_fill(~allowed, _NEVER)
        passed = F.pad(F.logsigmoid(-scores).cumsum(-1), (1, 0))
        chances = passed + F.pad(F.logsigmoid(scores), (0, 1))
        # A fragment that has begun must end.
        never = F.pad(~allowed, (0, 1)) | F.pad((role == END)[..., None], (len(place), 0))
        chances = chances.masked_fill(never, -torch.inf).log_softmax(-1)
        return chances, output[1] if remember else None

    def _tensor(self, values: Sequence[Any]) -> Tensor:
        return torch.tensor(values, device=self.device)

    def _precision(self) -> torch.autocast:
        if self.device.type == "cuda":
            fast = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            fast = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        return torch.autocast(self.device.type, torch.bfloat16, enabled=fast)


def _normal(states: Tensor) -> Tensor:
    return F.layer_norm(states.float(), states.shape[-1:])


def _match(aims: Tensor, tokens: Tensor) -> Tensor:
    """Scores of batch x askers x roles x tokens, from the askers' vectors and offsets."""
    width = tokens.shape[-1]
    aims = torch.unflatten(aims, -1, (AGAIN + 1, width + 1))
    products = torch.einsum("bard,btd->bart", aims[..., :width], tokens).float()
    return products / width + aims[..., width:].float() / math.sqrt(width)
