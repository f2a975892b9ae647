"""The worked examples do what their text says. Each figure is computed again from their rows."""

from contextlib import chdir
from types import SimpleNamespace

import duckdb
import numpy as np
import pytest
from manual import examples_of
from places import ROOT

import arbor

STABLE, SHIFTED = 0.1, 0.25


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("worked")


@pytest.fixture(scope="module")
def jobs(folder):
    """The variables as each example leaves them."""
    names, after = {}, []
    with chdir(folder):
        for example in examples_of(ROOT / "docs" / "worked-examples.md"):
            exec(example, names)
            after.append(SimpleNamespace(**names))
    return dict(zip(["credit", "claims", "campaign"], after[1:], strict=True))


def test_credit_accepts_at_the_most_profitable_cut_off(jobs, folder):
    job, strategy = jobs["credit"], arbor.load(folder / "credit.json")
    assert set(job.past.month) == {1, 2, 3, 4, 5, 6} and set(job.holdout.month) == {7, 8, 9}
    earned, risk = np.where(job.holdout.bad, -5, 1), job.tree.predict_proba(job.holdout)[:, 1]
    best = max(earned[risk <= cut].sum() for cut in set(risk))
    actions = strategy.predict(job.holdout)
    assert earned[actions == "accept"].sum() == best == job.cutoffs["cumulative_profit"].max() > 0
    with duckdb.connect() as database:
        database.register("applications", job.holdout)
        assert database.sql(strategy.to_sql("applications")).df().prediction.tolist() == actions.tolist()
    balances = job.tree.rule_table(job.holdout, stats={"balance": "sum"}).set_index("node").balance_sum
    assert balances.to_dict() == job.holdout.balance.groupby(job.tree.apply(job.holdout)).sum().to_dict()
    assert "Bureau score" in (folder / "credit.html").read_text("utf-8")


def test_october_is_stable_and_the_shift_after_it_is_in_the_score(jobs):
    job = jobs["credit"]
    october, later = job.recent.query("month == 10"), job.recent.query("month > 10")
    assert job.tree.stability(october).psi < STABLE < SHIFTED < job.tree.stability(later).psi
    assert job.tree.stability(later.assign(score=later.score + 45)).psi < STABLE
    then, now = (np.unique(job.tree.apply(rows), return_counts=True)[1] / len(rows) for rows in (job.past, job.recent))
    assert job.stability.psi == pytest.approx(((now - then) * np.log(now / then)).sum())


def test_claims_have_risen_by_a_fifth_and_the_new_tariff_covers_them(jobs, folder):
    job, tariff = jobs["claims"], arbor.load(folder / "tariff.json")
    latest, leaves = job.latest, job.frequency.apply(job.latest)
    risen = latest.claims.sum() / (job.frequency.predict(latest) * latest.years).sum()
    assert job.checked.totals["actual_to_expected"] == pytest.approx(risen) and round(risen, 1) == 1.2
    assert (tariff.apply(latest) == leaves).all()
    totals = latest[["claims", "years"]].groupby(leaves).transform("sum")
    assert tariff.predict(latest) == pytest.approx((totals.claims / totals.years).to_numpy())
    assert job.severity.predict({"age": [20, 50], "area": ["town"] * 2}) == pytest.approx([2200, 1200], rel=0.1)


def test_the_campaign_pays_and_keeps_to_its_budget(jobs, folder):
    job = jobs["campaign"]
    is_written, earned = job.mailing.predict(job.check) == "write", 30 * job.check.responded.to_numpy() - 1
    chance = job.tree.predict_proba(job.check)[:, 1]
    best = max(earned[chance >= cut].sum() for cut in set(chance) if (chance >= cut).mean() <= 0.2)
    assert is_written.mean() <= 0.2 and earned[is_written].sum() == best > 0
    assert job.mailing.node(0).rule.cuts == (7,)
    assert (folder / "campaign.png").read_bytes().startswith(b"\x89PNG")
