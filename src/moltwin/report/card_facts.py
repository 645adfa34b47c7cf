"""How a model was made and is used, in sentences that its card and its checklist share."""

from functools import cached_property

import pandas as pd
from scipy.special import expit

from moltwin.models.rules import LinearRule
from moltwin.models.survival.curves import Curves
from moltwin.report.card_evidence import Evidence
from moltwin.report.methods import resampling
from moltwin.report.verdict import model_label
from moltwin.report.words import counted, joined

_USE_THE_REST = ("fusion", "survival_forest", "deepprog", "stacked_deepprog")


class Facts(Evidence):
    @cached_property
    def inputs(self) -> pd.DataFrame:
        """A row for each feature, the most important first."""
        rule, inputs = self.model.rule, self.model.inputs
        table = pd.DataFrame(
            [(name, feature) for name, own in inputs.items() for feature in own.names],
            columns=["analyte", "feature"],
        )
        table["importance"] = rule.importance / (rule.importance.sum() or 1.0)
        if isinstance(rule, LinearRule):
            scale = self.model.calibration
            table["coefficient"] = (
                rule.coef * (scale.scale if isinstance(scale, Curves) else scale).slope
            )
        return table.sort_values("importance", ascending=False, kind="stable")

    @property
    def aims(self) -> str:
        aim = "Development and external validation" if self.external else "Development"
        return f"{aim} of a model of {self.model.predicts}."

    @property
    def outcome(self) -> str:
        return f"The outcome is {self.model.predicts}."

    @property
    def partition(self) -> str:
        return joined(
            [
                "The final model was trained on all development patients.",
                self.score and f"They were split only by {self.estimate}.",
                self.external and "It was locked before it was applied to the validation cohorts.",
            ]
        )

    @property
    def flow(self) -> str:
        made = self.details["development"]
        steps = "; ".join(f"{count:,} {step}" for step, count in made["flow"])
        months = made["follow_up_months"]
        return joined(
            [
                f"Patients: {steps}. It was trained on {self.details['patients']:,}, of whom "
                f"{self.details['events']:,} had the event.",
                months and f"Median follow-up was {months} months, by reverse Kaplan-Meier.",
            ]
        )

    @property
    def candidates(self) -> str:
        made = self.details["development"]
        offered = ", ".join(
            f"{name} ({counted(own['columns'], 'column') if own['columns'] else 'derived'})"
            for name, own in made["analytes"].items()
        )
        excluded = ", ".join(made["excluded_columns"])
        return joined(
            [f"Offered: {offered}.", excluded and f"Clinical columns left out: {excluded}."]
        )

    @property
    def predictors(self) -> str:
        counts = self.inputs["analyte"].value_counts()
        each = ", ".join(f"{count:,} of {name}" for name, count in counts.items())
        total = counted(len(self.inputs), "feature") + f" ({each})" * bool(each)
        return f"It uses {total}, listed in model_inputs.csv."

    @property
    def missing(self) -> str:
        made = self.details["development"]
        each = "; ".join(
            f"{name}, {own['patients']:,} patients"
            + (f" with {own['gaps']:.1%} of cells empty" if own["gaps"] else "")
            for name, own in made["analytes"].items()
        )
        rule = (
            "Only patients with all of its analytes were used."
            if made["complete_cases"]
            else ("Patients who lacked some analytes were kept.")
        )
        return f"Measured: {each}. {rule} Empty cells were filled from the training patients alone."

    @property
    def preparation(self) -> str:
        alike: dict[str, list[str]] = {}
        for name, steps in self.details["preparation"].items():
            if name in self.model.inputs:
                alike.setdefault(steps, []).append(name)
        each = (f"Features of {', '.join(names)} were {steps}." for steps, names in alike.items())
        return joined(["Preparation was learned within each training set.", *each])

    @property
    def building(self) -> str:
        how = self.details["estimation"]
        models, combinations = how.get("models", []), how.get("combinations", 1)
        chosen = how.get("selection")
        if not chosen and len(models) * combinations > 1:
            chosen = (
                f"It was the best of {len(models) * combinations:,} candidates in "
                f"{resampling(how['cv'])}: {counted(combinations, 'combination')} of analytes, "
                f"with {', '.join(map(model_label, models))}."
            )
        return joined(
            [
                self.identity,
                chosen,
                "Any tuning used the training patients alone. Risks were calibrated on held-out "
                f"scores by {'Cox' if self.timed else 'logistic'} regression.",
                self.score and f"Performance was estimated by {self.estimate}.",
            ]
        )

    @property
    def output(self) -> str:
        model, calibration = self.model, self.model.calibration
        text = f"The risk is the chance of {model.predicts}."
        if isinstance(calibration, Curves):
            text = (
                f"The risk is the log hazard ratio against an average training patient, for "
                f"{model.predicts}. It comes with the chance of no event at any month up to "
                f"{calibration.times[-1]:g}."
            )
        if model.training:
            low, high = model.training.cuts if self.timed else expit(model.training.cuts)
            text += (
                f" Low, middle and high risk groups are cut at {low:.3f} and {high:.3f}, the "
                "thirds of the cross-validated training risks; they are not clinical thresholds."
            )
        return text

    @property
    def imbalance(self) -> str:
        return (
            "No patients were added or dropped to balance the outcomes. Risks were calibrated to "
            "the event rate observed."
        )

    @property
    def software(self) -> str:
        return (
            f"The whole model is one .mtw file, made by moltwin "
            f"{self.details['versions']['moltwin']} with seed {self.details['seed']}. "
            "The command moltwin predict FILE COHORT applies it."
        )

    @property
    def poor_input(self) -> str:
        absent = (
            "relies on the others" if self.model.name in _USE_THE_REST else "takes it as average"
        )
        return (
            f"Empty cells are filled from the training patients. If a patient lacks an analyte, "
            f"the model {absent}, and says so. Absent columns are refused unless filling is asked "
            "for. Values on a scale that it cannot relate to training are always refused."
        )

    @property
    def contents(self) -> str:
        return joined(
            [
                "The file is a zip of JSON and arrays, and runs no code. It holds the preparation, "
                "the rule and the calibration, with feature names and summaries such as medians. "
                "It holds no patient ids and no rows of data.",
                self.model.training
                and "It holds salted digests by which validation recognises the training patients. "
                "With them, anyone who has the file can test whether a known id was in training.",
                self.model.name == "fusion"
                and "Late fusion keeps quantiles of each feature, which are "
                "training values, though not linked across features.",
                hasattr(self.model.rule, "roots")
                and "A forest's split points lie between two training values.",
            ]
        )
