from pathlib import Path

import pytest
from command_line import INPUTS


def test_the_command_gives_the_figures_of_python(cli, loans, tree):
    new = loans.assign(income=loans.income - 10)
    new.to_csv("new.csv", index=False)
    record = cli("monitor model.json new.csv --by opened --period year --event no --json -o chart.svg").json
    found = tree.stability(new, new.bad, "opened", period="year", event="no")
    assert (record["psi"], record["outcome"]) == (found.psi, found.outcome)
    assert {own["period"]: own["psi"] for own in record["by_period"]} == {k: v.psi for k, v in found.by_period.items()}
    assert Path("chart.svg").read_text() == found.to_svg()
    assert "Actual rate of bad = yes: " in cli("monitor model.json new.csv -o chart.png").out
    assert Path("chart.png").read_bytes().startswith(b"\x89PNG")


def test_the_target_is_used_if_it_is_there(cli, loans):
    loans[INPUTS].to_csv("bare.csv", index=False)
    loans.assign(bad=None).to_csv("blank.csv", index=False)
    for rest in ("bare.csv", "blank.csv", "loans.csv --type bad=ignore"):
        assert cli(f"monitor model.json {rest} --json").json["outcome"] is None
    assert cli("monitor model.json loans.csv --json").json["outcome"]["actual"] == pytest.approx(
        (loans.bad == "yes").mean()
    )


def test_the_weights_of_the_fit_may_be_absent_but_not_those_named(cli, loans):
    cli("fit loans.csv --target bad --weight w --type loss=ignore -o weighted.json")
    loans.drop(columns="w").to_csv("new.csv", index=False)
    assert cli("monitor weighted.json loans.csv --json").json["psi"] == 0
    assert "no column 'w', so its rows count alike" in cli("monitor weighted.json new.csv").err
    assert "'w'" in cli("monitor weighted.json new.csv --weight w", status=1).err


def test_the_exit_status_follows_shifts_that_are_more_than_chance(cli, loans):
    cli("monitor model.json loans.csv --by opened --max-psi 0.25 --period year")
    loans.assign(part=loans.index < 5).to_csv("few.csv", index=False)
    assert (
        max(row["psi"] for row in cli("monitor model.json few.csv --by part --max-psi 0.1 --json").json["periods"])
        > 0.1
    )
    late = loans.index >= 260
    loans.assign(income=loans.income - 60 * late, part=late).to_csv("new.csv", index=False)
    cli("monitor model.json new.csv --max-psi 0.25")
    assert "above --max-psi 0.25" in cli("monitor model.json new.csv --by part --max-psi 0.25", status=3).err


def test_a_file_without_rows_is_refused(cli, loans):
    loans[:0].to_csv("none.csv", index=False)
    assert "no rows" in cli("monitor model.json none.csv --by opened", status=1).err


def test_points_that_may_part_thousands_are_refused_where_training_had_whole_numbers(cli):
    Path("past.csv").write_text("miles,y\n" + "".join(f"{10 * k},{int(k > 120)}\n" for k in range(300)))
    cli("fit past.csv --target y -o miles.json")
    Path("new.csv").write_text("miles\n859\n1.745\n")
    for command in ("monitor", "predict"):
        assert "If the point parts thousands" in cli(f"{command} miles.json new.csv", status=1).err
    for flags, expected in (("--decimal , --thousands .", ["0", "1"]), ("--type miles=interval", ["0", "0"])):
        assert [row["prediction"] for row in cli(f"predict miles.json new.csv {flags}").rows] == expected
    Path("new.csv").write_text("miles\n859.5\n1.745\n")
    cli("predict miles.json new.csv")
