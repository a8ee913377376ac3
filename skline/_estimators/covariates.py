"""Tell the user how the covariates were read, and which were left out."""

import pandas as pd

from skline._checks import warn
from skline._core.terms.features import Features
from skline._core.terms.reading import REDUNDANT
from skline._edges.rows import Rows


def report_covariates(rows: Rows, features: Features) -> pd.DataFrame:
    """Return a row for each covariate, and warn of those left out at some loss."""
    names = [rows.roles.names[i] for i in rows.roles.covariates]
    reasons = dict(features.left_out)
    lost = [
        f"{names[i]!r}, since {why}"
        for i, why in reasons.items()
        if why not in REDUNDANT
    ]
    if lost:
        warn(
            f"Left out of the fit: {'; '.join(lost)}. To silence this, name the "
            "columns to use with covariates=."
        )
    readings, columns = _readings(rows, features), range(len(names))
    report = {
        "used": [i in readings for i in columns],
        "read_as": [readings.get(i, "") for i in columns],
        "reason": [reasons.get(i, "") for i in columns],
    }
    index = pd.Index(names, name="covariate", tupleize_cols=False)
    return pd.DataFrame(report, index).astype({"used": bool})


def _readings(rows: Rows, features: Features) -> dict[int, str]:
    readings = {c.column: "category" for c in features.categories}
    given = {i: r.members[0] for r in features.regressions for i in r.after}
    for i, number in enumerate(features.numbers):
        parts = ["time" if rows.roles.form(number.column).kind == "time" else "number"]
        if i in given:
            first = features.numbers[given[i]].name
            parts.append(f"less what the related columns from {first!r} on predict")
        if features.scales[i].width:
            parts.append("on a log scale")
        if len(number.masses) and parts[0] == "time":
            parts.append("with its commonest values as a category")
        elif len(number.masses):
            values = " and ".join(f"{value:g}" for value in number.masses)
            parts.append(f"with {values} as a category")
        readings[number.column] = ", ".join(parts)
    return readings
