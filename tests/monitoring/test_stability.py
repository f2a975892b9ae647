import numpy as np
import pandas as pd
import pytest

import arbor


def test_figures_match_pandas():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=4000), "g": rng.choice(["u", "v"], 4000)})
    y = pd.Series(rng.random(4000) < 0.1 + 0.4 * (X.a > 0) + 0.3 * (X.g == "u")).astype(float)
    tree = arbor.TreeClassifier(max_depth=2).fit(X, y).tree_
    new = X.assign(a=X.a + 0.5, day=pd.date_range("2024-01-01", periods=4000, freq="h"))
    new.loc[:4, "g"], new.loc[:2, "a"] = "w", np.nan
    later = (1 - y).where(y.index < 3000)
    found = tree.stability(new, later, "day")

    def psi(rows):
        p, q = (pd.Series(tree.apply(part)).value_counts(normalize=True) for part in (X, rows))
        return ((q - p) * np.log(q / p)).sum()

    assert found.psi == pytest.approx(psi(new))
    assert found.periods["psi"] == pytest.approx([psi(rows) for _, rows in new.groupby(new.day.dt.month)])
    assert found.leaves["actual"] == pytest.approx(later.groupby(tree.apply(new)).mean().to_numpy())
    assert found.outcome["expected"] == pytest.approx(tree.predict_proba(new[:3000])[:, 1].mean())
    assert (found.new_levels["rows"].tolist(), found.new_gaps["rows"].tolist()) == ([5], [3])
    assert len(found.reversals["node"]) > 0
    assert not len(tree.stability(X, y).reversals["node"])
    assert repr(found).startswith("Moderate shift")


def test_rates_go_by_exposure_and_the_chart_escapes_periods():
    rng = np.random.default_rng(1)
    X, years = pd.DataFrame({"a": rng.normal(size=3000)}), rng.uniform(0.1, 1, 3000)
    claims = rng.poisson(years * np.where(X.a > 0, 2, 0.5))
    tree = arbor.TreeRegressor(max_depth=1).fit(X, claims, exposure=years).tree_
    longer = years * np.where(X.a > 0, 2, 1)
    found = tree.stability(X, claims, ["<b>", None] * 1500, exposure=longer)
    p, q = (pd.Series(w).groupby(tree.apply(X)).sum() / w.sum() for w in (years, longer))
    assert found.psi == pytest.approx(((q - p) * np.log(q / p)).sum())
    assert found.outcome["actual"] == pytest.approx(claims.sum() / longer.sum())
    assert found.periods["period"].tolist() == ["<b>", "missing"]
    assert "&lt;b&gt;" in found.to_svg()
