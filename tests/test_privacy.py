import re

from tables import sound


def test_the_report_holds_no_identifier_and_no_row(analyse, rng):
    table = sound(rng, 120, groups=12).assign(name=[f"Person{row}Q" for row in range(120)])
    data = {"where": 'g != "P9003Z" & name != "Person7Q"'}
    formula = "y ~ x + (1 + x | g)"
    report = analyse(table, formula, data=data, compare={"group": "g"}, predict=table.head(3)).report()
    text = re.sub(r'base64,[^"]*|"levels": "[^"]*', "", report)
    assert not re.search(r"P90\d\dZ|Person\d+Q", text)
    assert not any(f"{value:.5f}" in text for value in table["y"])
    assert "hidden, because it may name" in text
