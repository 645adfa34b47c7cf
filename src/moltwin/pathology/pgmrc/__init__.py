"""PGMRC: a pretrained encoder-decoder that points at the entities which a query asks for.

After "A novel staging system derived from natural language processing of pathology reports to
predict prognostic outcomes of pancreatic cancer". PyTorch is imported only when a model is needed.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
