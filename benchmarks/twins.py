"""The scikit-learn pipelines that moltwin's models are measured against."""

from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFECV, SelectFromModel
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

PAPER_MODELS = (
    "svm", "pca_logistic", "l1_svm", "l1_forest", "l1_mlp", "rfe_logistic", "rfe_forest",
)  # fmt: skip
TWINNED_MODELS = (*PAPER_MODELS, "random_forest", "ridge_logistic")


def twin(name, shape, seed):
    """The pipeline with the paper's settings, for training data of this shape."""
    lasso = SGDClassifier(loss="hinge", penalty="l1", alpha=0.05, random_state=seed)
    forest = RandomForestClassifier(100, random_state=seed)
    network = MLPClassifier((512, 256, 128, 64, 32), max_iter=1000, random_state=seed)
    steps = {
        "svm": [SGDClassifier(loss="hinge", alpha=1e-4, random_state=seed)],
        "pca_logistic": [PCA(min(20, *shape), random_state=seed), LogisticRegression()],
        "l1_svm": [lasso],
        "l1_forest": [SelectFromModel(lasso), forest],
        "l1_mlp": [SelectFromModel(lasso), network],
        "rfe_logistic": [RFECV(LogisticRegression(), step=0.2, cv=5)],
        "rfe_forest": [RFECV(forest, step=0.2, cv=5)],
        "random_forest": [forest],
        "ridge_logistic": [LogisticRegression()],
    }
    return make_pipeline(StandardScaler(), *steps[name])


def twin_scores(name, train, labels, test, seed):
    """Held-out scores. Where SGD selects no feature the pipeline fails, and scores are constant."""
    try:
        pipeline = twin(name, train.shape, seed).fit(train, labels)
    except ValueError as error:
        if "0 feature" not in str(error):
            raise
        return [0.0] * len(test)
    if hasattr(pipeline, "decision_function"):
        return pipeline.decision_function(test)
    return pipeline.predict_proba(test)[:, 1]
