"""arbor assign and arbor recalibrate"""

import numpy as np

import arbor


def test_assign(cli, tree, loans):
    leaf = int(tree.nodes.leaf_ids[0])
    assert "decides 007" in cli(f"assign model.json 0=decline {leaf}=007 -o new.json").out
    predictions = [row["prediction"] for row in cli("predict new.json loans.csv").rows]
    assert predictions == np.where(tree.apply(loans) == leaf, "007", "decline").tolist()
    assert "as decline" in cli("assess new.json loans.csv").out
    assert "different actions" in cli("prune new.json --subtree 1", status=1).err
    assert "have no action" in cli(f"assign model.json {leaf}=a", status=1).err
    assert "two actions" in cli("assign model.json 0=a 0=b", status=1).err
    assert "decides" not in cli("assign new.json --remove").out


def test_an_interval_target_keeps_its_estimate(cli, loans):
    tree = arbor.TreeRegressor().fit(loans[["income", "region"]], loans.loss).tree_
    tree.save("loss.json")
    cli("assign loss.json 0=a 1=b -o new.json")
    assert [float(row["estimate"]) for row in cli("predict new.json loans.csv").rows] == tree.predict(loans).tolist()
    for line in "show new.json --describe", "show new.json --rules", "report new.json loans.csv -o report.html":
        cli(line)


def test_recalibrate(cli, tree, loans):
    cli("recalibrate model.json loans.csv --weight w -o new.json")
    groups = loans.assign(events=loans.w * (loans.bad == "yes")).groupby(tree.apply(loans))
    expected = groups.events.transform("sum") / groups.w.transform("sum")
    np.testing.assert_allclose(arbor.load("new.json").predict_proba(loans)[:, 1], expected)
