from .annotations import Document as Document
from .annotations import read_annotations as read_annotations
from .api import evaluate as evaluate
from .api import load_model as load_model
from .api import train as train
from .model import EntityModel as EntityModel
from .scores import Evaluation as Evaluation
