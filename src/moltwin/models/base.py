"""The scikit-learn face that every classifier shares."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from moltwin.arrays import Floats
from moltwin.models.design import Design, Matrix
from moltwin.models.rules import LinearRule, Rule, base_rate


class Classifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A binary classifier for standardised features.

    A subclass writes `_train`. The search calls `train` on views of a shared matrix, and `fit`
    calls it on a plain array, so both run the same code.

    Attributes
    ----------
    classes_
        The two labels; scores and the second column of probabilities are for the second.
    feature_importances_
        Shares that add up to one, and are zero for features that the model does not read.
    """

    @abstractmethod
    def _train(self, design: Design) -> Rule:
        """Train on a design that has features and both classes."""

    def train(self, design: Design) -> Rule:
        if len(design.columns) == 0 or not 0 < design.labels.sum() < len(design.labels):
            return base_rate(design.labels, design.weights)
        return self._train(design)

    def _block_widths(self, n_features: int) -> list[int]:
        return [n_features]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from `X` (patients x features) and two-valued `y`."""
        features, target = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(target)
        self.classes_, labels = np.unique(target, return_inverse=True)
        if len(self.classes_) == 1:
            raise ValueError("y has one class; both outcomes are needed.")
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes."
            )
        for name, value in self.get_params().items():
            if name != "random_state" and isinstance(value, int | float) and not value > 0:
                raise ValueError(f"{name} must be positive, not {value}.")
        n, p = features.shape
        matrix = Matrix(np.array(features.T, order="C"), n, self._block_widths(p))
        seed = check_random_state(getattr(self, "random_state", 0)).randint(2**31)
        blocks = tuple(range(len(matrix.blocks)))
        design = Design.of_blocks(
            matrix, blocks, np.arange(n), labels.astype(float), np.ones(n), seed
        )
        self.rule_ = self.train(design).detached()
        self.feature_importances_ = np.zeros(p)
        self.feature_importances_[self.rule_.columns] = self.rule_.importance
        self.feature_importances_ /= self.feature_importances_.sum() or 1.0
        if isinstance(self.rule_, LinearRule):
            self.coef_, self.intercept_ = np.zeros((1, p)), np.array([self.rule_.intercept])
            self.coef_[0, self.rule_.columns] = self.rule_.coef
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Log odds, or for an SVM its margin."""
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float32, reset=False)
        return self.rule_.score(np.array(features.T, order="C"), np.arange(len(features)))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The logistic of `decision_function`, with no further calibration."""
        scores = self.decision_function(X)
        return np.column_stack([expit(-scores), expit(scores)])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        called = self.decision_function(X) > 0
        labels: NDArray[Any] = self.classes_[called.astype(int)]
        return labels
