import json
import random
import string

import pytest

from moltwin.pathology.entities import Entity
from moltwin.pathology.pgmrc import Document

ORGANS = ["liver", "colon", "spleen", "\u80f0\u817a"]
FILLER = ["the", "was", "seen", "here", "with", "some"]


def planted(n, seed):
    """Texts in which "left and right X" holds two parts, one with a gap, and each X is an organ."""
    rng, documents = random.Random(seed), []
    for number in range(n):
        text, entities = "", []
        for _ in range(2):
            text += " ".join(rng.choices(FILLER, k=rng.randint(1, 4))) + " "
            at, organ = len(text), rng.choice(ORGANS)
            text += rng.choice(["", f"left and {rng.choice(FILLER)} right "]) + organ
            span = (len(text) - len(organ), len(text))
            entities.append(Entity("organ", (span,)))
            if span[0] > at:
                entities.append(Entity("part", ((at, at + 4), span)))
                entities.append(Entity("part", ((span[0] - 6, span[1]),)))
            text += " . "
        documents.append(Document(str(number), text, entities))
    return documents


def write_jsonl(documents, path):
    rows = [{"text": d.text, "entities": [vars(e) for e in d.entities]} for d in documents]
    path.write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), "utf-8")
    return path


def byte_tokenizer():
    """As BART's: a character that it has not learned becomes several tokens."""
    from tokenizers import ByteLevelBPETokenizer, Tokenizer

    learner = ByteLevelBPETokenizer(trim_offsets=True)
    words = " ".join([*FILLER, *ORGANS[:3], "left and right ). the"])
    learner.train_from_iterator([words] * 2, special_tokens=["<pad>", "</s>"], show_progress=False)
    return Tokenizer.from_str(learner.to_str())


def piece_tokenizer():
    """As T5's: a run of characters that it has not learned becomes one unknown token."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = [f"\u2581{word}" for word in [*FILLER, *ORGANS, "left", "and", "right", ".", "(2"]]
    pieces = ["<pad>", "</s>", "<unk>", "\u2581", "\u2581(", *words, *string.printable[:94]]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return tokenizer


@pytest.fixture(scope="session")
def bases(tmp_path_factory):
    """Folders of tiny untrained models, by family."""
    import torch
    import transformers as hf

    t5 = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_heads": 2, "num_layers": 1}
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    bart = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()}
    ids = {"vocab_size": 400, "pad_token_id": 0, "eos_token_id": 1}
    folders = {}
    for family, tokenizer, settings in (
        ("t5", piece_tokenizer(), t5),
        ("mt5", piece_tokenizer(), t5),
        ("bart", byte_tokenizer(), bart | {"d_model": 32}),
        ("mbart", piece_tokenizer(), bart | {"d_model": 32}),
    ):
        torch.manual_seed(0)
        folders[family] = folder = tmp_path_factory.mktemp(family)
        config = hf.AutoConfig.for_model(family, **settings, **ids)
        hf.AutoModel.from_config(config).save_pretrained(folder)
        hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return folders
