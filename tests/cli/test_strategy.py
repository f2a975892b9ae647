"""arbor rank, the cut-offs of arbor assess, and the figures of arbor show."""

import numpy as np
import pandas as pd
import pytest


def test_rank_puts_noise_last(cli, loans):
    rng = np.random.default_rng(0)
    loans.assign(zip=[f"z{k}" for k in rng.integers(0, 100, len(loans))], same=1).to_csv("noisy.csv", index=False)
    line = "rank noisy.csv -t bad --inputs zip,loan_id,same,income,region"
    ranking = cli(line + " --json").json
    assert [own["input"] for own in ranking[:2]] == ["income", "region"]
    assert (ranking[-1]["input"], ranking[-1]["rule"]) == ("same", None)
    assert (ranking[0]["rows"], ranking[0]["missing"]) == (loans.income.count(), loans.income.isna().sum())
    is_bad = loans.bad == "yes"
    by_branch = is_bad.groupby(loans.region == "east")
    assert ranking[1]["gain"] == pytest.approx(2 * by_branch.transform("mean").var(ddof=0))
    assert sorted(branch["rows"] for branch in ranking[1]["branches"]) == sorted(by_branch.size())
    assert "region = east" in ranking[1]["rule"] and "missing" not in ranking[1]["rule"]
    assert ranking[0]["rule"] in cli(line).out


@pytest.mark.parametrize("profits", ["yes=-5,no=1", "yes:accept=-5,no:accept=1,no:decline=0"])
def test_assess_finds_the_best_cutoff(cli, loans, tree, profits):
    total = loans.bad.map({"yes": -5, "no": 1}).groupby(tree.predict_proba(loans)[:, 1]).sum().cumsum()
    line = f"assess model.json loans.csv --profits {profits}"
    assert [own["cumulative_profit"] for own in cli(line + " --json").json["cutoffs"]] == total.tolist()
    assert f"for a profit of {total.max()}" in cli(line).out


def test_assess_speaks_of_claims(cli, loans):
    cli("fit loans.csv -t loss --exposure w --inputs income -o m.json")
    totals, text = cli("assess m.json loans.csv --json").json["totals"], cli("assess m.json loans.csv").out
    assert (totals["exposure"], totals["claims"]) == pytest.approx((loans.w.sum(), loans.loss.sum()))
    assert "Lorenz" in text and "r2" not in text


def test_show_adds_the_figures_of_a_file(cli, loans, tree):
    loans.assign(note="=1+1").to_csv("notes.csv", index=False)
    cli("show model.json notes.csv --rules --weight w --stat LOSS=sum --stat income=max --stat note=mode -o out.csv")
    written, leaves = pd.read_csv("out.csv", index_col="node").sort_index(), tree.apply(loans)
    assert written.loss_sum.tolist() == pytest.approx((loans.loss * loans.w).groupby(leaves).sum().tolist())
    assert written.income_max.tolist() == pytest.approx(loans.income.groupby(leaves).max().tolist(), nan_ok=True)
    assert set(written.note_mode) == {"'=1+1"}
    assert cli("show model.json loans.csv --stat w=sum --json").json[0]["w_sum"] == loans.w.sum()
    assert "give a FILE" in cli("show model.json --stat w=sum", status=1).err


def test_surrogates_take_no_part_in_a_ranking(cli, loans):
    loans.assign(twin=loans.income.fillna(0)).to_csv("twins.csv", index=False)
    line = "rank twins.csv -t bad --inputs income,twin --json"
    assert cli(line + " --max-surrogates 1").json == cli(line).json
