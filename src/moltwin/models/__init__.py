"""Classifiers, as scikit-learn estimators, and the registry that names them."""

from moltwin.models.base import Classifier
from moltwin.models.elimination import RFEForest, RFELogistic
from moltwin.models.forest import RandomForest
from moltwin.models.lasso import L1SVM, L1Forest, L1Network
from moltwin.models.linear import BlockRidge, LinearSVM, PCALogistic, RidgeLogistic
from moltwin.models.network import Network
from moltwin.models.registry import MODELS, ModelSpec, register_model

__all__ = [
    "L1SVM",
    "MODELS",
    "BlockRidge",
    "Classifier",
    "L1Forest",
    "L1Network",
    "LinearSVM",
    "ModelSpec",
    "Network",
    "PCALogistic",
    "RFEForest",
    "RFELogistic",
    "RandomForest",
    "RidgeLogistic",
    "register_model",
]
