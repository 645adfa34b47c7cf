"""The analyses that the web app offers, each with the few options that most studies need."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from moltwin.web.records import Given

_Analytes = Annotated[
    list[str] | None, Field(description="Those to use, clinical being one; all by default.")
]


class _Run(Given):
    title: ClassVar[str]
    purpose: ClassVar[str]

    cohort: str = Field(description="The cohort's id.")
    where: str | None = Field(default=None, description="A subgroup, such as margin == 'R0'.")
    seed: int = Field(default=0, ge=0, lt=2**32)

    def options(self) -> dict[str, Any]:
        """As the command of the same name takes them."""
        given = self.model_dump(exclude={"analysis", "cohort"}, exclude_none=True)
        return {key: value for key, value in given.items() if value not in ("", [])}


class Search(_Run):
    title = "Search"
    purpose = "Which analytes predict the outcome, and how well would that hold in new patients?"

    analysis: Literal["search"]
    analytes: _Analytes = None
    models: Literal["fast", "paper", "all"] = "fast"


class Panel(_Run):
    title = "Panel"
    purpose = "How few markers predict nearly as well as everything?"

    analysis: Literal["panel"]
    analytes: _Analytes = None
    max_size: int = Field(default=20, ge=1, le=500, description="The most features to measure.")
    only: Literal["blood", "before-surgery"] | None = None


class Validation(_Run):
    title = "Validation"
    purpose = "Does a model from another cohort hold up, unchanged, in these patients?"

    analysis: Literal["validate"]
    model: str = Field(
        description="The id of the job that made it, or its name among those in use."
    )
    impute_absent: bool = Field(
        default=False, description="Do without features that the cohort lacks."
    )


class Subtypes(_Run):
    title = "Subtypes"
    purpose = "Do the patients fall into molecular groups, and how do those groups fare?"

    analysis: Literal["subtypes"]
    analyte: str = Field(min_length=1, description="What to cluster.")
    k: int | None = Field(
        default=None, ge=2, le=10, description="By default, what the data support."
    )


class Treatment(_Run):
    title = "Treatment"
    purpose = "Who gains from one treatment over another?"

    analysis: Literal["treatment"]
    arm: str = Field(min_length=1, description="The clinical column of the two treatments.")
    treated: str | None = Field(default=None, description="The value of arm that is arm 1.")
    control: str | None = Field(default=None, description="The value of arm that is arm 0.")
    randomised: bool = False
    analytes: _Analytes = None
    better: Literal["high", "low"] | None = Field(
        default=None, description="For an outcome column."
    )


Run = Annotated[Search | Panel | Validation | Subtypes | Treatment, Field(discriminator="analysis")]

RUNS: dict[str, type[Search | Panel | Validation | Subtypes | Treatment]] = {
    "search": Search,
    "panel": Panel,
    "validate": Validation,
    "subtypes": Subtypes,
    "treatment": Treatment,
}
