"""The published TNMor system, from resected ductal adenocarcinoma at Shanghai Changhai Hospital."""

STAGES = ("IA", "IB", "II", "IIIA", "IIIB")
MOR_CLASSES = ("low", "high")

# The paper's Table 2, for low and for high Mor.
_TABLE = {
    ("T1", "N0"): ("IA", "IA"),
    ("T2", "N0"): ("IA", "IB"),
    ("T3", "N0"): ("IB", "IB"),
    ("T4", "N0"): ("II", "IIIA"),
    ("T1", "N1"): ("IB", "II"),
    ("T2", "N1"): ("II", "IIIA"),
    ("T3", "N1"): ("II", "IIIA"),
    ("T4", "N1"): ("IIIB", "IIIB"),
    ("T1", "N2"): ("II", "IIIA"),
    ("T2", "N2"): ("IIIA", "IIIA"),
    ("T3", "N2"): ("IIIB", "IIIB"),
    ("T4", "N2"): ("IIIB", "IIIB"),
}

# Overall survival from surgery in its training cohort. It gives yearly rates for one stage only.
TRAINING_PATIENTS = 1044
MEDIAN_MONTHS = {"IA": 36.7, "IB": 27.3, "II": 20.9, "IIIA": 15.3, "IIIB": 15.0}
AJCC_MEDIAN_MONTHS = {"IA": 36.7, "IB": 32.5, "IIA": 29.0, "IIB": 20.2, "III": 16.6}
SURVIVAL_RATES = {"IIIB": {"survival_12m": 0.61, "survival_24m": 0.268, "survival_36m": 0.12}}


def tnmor_stage(t: str, n: str, mor: str) -> str:
    return _TABLE[t, n][MOR_CLASSES.index(mor)]
