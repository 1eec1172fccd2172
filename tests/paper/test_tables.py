"""A table's cells are placed by their names, and only then compared."""

from itertools import combinations

import pytest

from builder import codes, found

BARE = """\
[[table]]
name = "Scores"
row = "model"
columns = ["accuracy(method='joint')", "accuracy(method='controller')"]
rows = [["alder", "91.7%", "95.8%"], ["cedar", "33.3%", "83.3%"]]
"""
NAMED = f"""{BARE}\
headers = ["Model", "All at once", "In two steps"]
names = {{ alder = "Large 2.1", cedar = "Small 2.1" }}
"""
ROWS = [
    ["Model", "All at once", "In two steps"],
    ["Large 2.1", "91.7%", "95.8%"],
    ["Small 2.1", "33.3%", "83.3%"],
]
FOUND = ["found"] * 4


def changed(row, column, text):
    rows = [list(each) for each in ROWS]
    rows[row][column] = text
    return rows


def bars(*rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def renamed(headers, first, second):
    return bars(["Model", *headers], [first, *ROWS[1][1:]], [second, *ROWS[2][1:]])


def test_a_table_is_found_by_its_display_names(article, compare):
    result = compare(article(ROWS), NAMED)
    assert (result.statuses, result.findings) == (FOUND, [])


def test_a_changed_digit_names_the_cell_both_values_and_the_place(article, compare):
    result = compare(article(changed(2, 1, "38.3%")), NAMED)
    assert result.statuses == ["found", "found", "differs", "found"]
    assert result.claims[2].place == article.place(2)
    (finding,) = result.findings
    assert (finding.code, finding.severity) == ("paper-differs", "error")
    for part in ("Scores: cedar, All at once", "33.3%", "38.3%", "Small 2.1"):
        assert part in finding.message


def test_a_transposed_table_is_found(article, compare):
    assert compare(article(list(zip(*ROWS, strict=True))), NAMED).statuses == FOUND
    wrong = list(zip(*changed(1, 2, "95.9%"), strict=True))
    assert compare(article(wrong), NAMED).statuses == ["found", "differs", "found", "found"]


def test_rows_and_columns_may_come_in_any_order(article, compare):
    rows = [[row[0], row[2], row[1]] for row in (ROWS[0], ROWS[2], ROWS[1])]
    assert compare(article(rows), NAMED).statuses == FOUND


CELLS = [(1, 1), (1, 2), (2, 1), (2, 2)]


@pytest.mark.parametrize("pair", [*combinations(CELLS, 2), ((1, 0), (2, 0)), ((0, 1), (0, 2))])
def test_swapped_cells_names_or_headers_differ(article, compare, pair):
    (a, b), (c, d) = pair
    rows = changed(a, b, ROWS[c][d])
    rows[c][d] = ROWS[a][b]
    result = compare(article(rows), NAMED)
    assert codes(result) == {"paper-differs"}
    assert result.statuses.count("differs") == (2 if (a, b) in CELLS else 4)


@pytest.mark.parametrize(
    "cell", ["", "n/a", "<33.3%", "33,3%", "-33.3%", "133.3%", "33.35%", "about 33.3%", "3.33%"]
)
def test_a_cell_that_is_not_the_figure_never_passes(write, compare, cell):
    result = compare(write("a.txt", bars(*changed(2, 1, cell))), NAMED)
    assert result.statuses[2] != "found"
    assert codes(result)


@pytest.mark.parametrize("cell", ["33.3", "0.333", "33.3 %", "**33.3%**", "33.3%†", "33.3%¹"])
def test_a_cell_may_be_set_in_other_ways(write, compare, cell):
    assert compare(write("a.txt", bars(*changed(2, 1, cell))), NAMED).statuses == FOUND


STACKED = NAMED.replace('"All at once", "In two steps"', '"Test joint", "Test split"')
TWO_HEADERS = {
    "a.html": """<table>
        <thead><tr><th rowspan=2>Model<th colspan=2>Dev<th colspan=2>Test
        <tr><th>joint<th>split<th>joint<th>split</thead>
        <tbody><tr><th>Large<br>2.1<td>10.0<td>20.0<td><b>91.7</b><td>95.8<sup>2</sup>
        <tr><th>Small 2.1<td>30.0<td>40.0<td>33.3<td>83.3</table>""",
    "a.tex": r"""\newcommand{\best}[1]{\textbf{#1}}
        \begin{tabular}{@{}lcccc@{}}\toprule
        \multirow{2}{*}{Model} & \multicolumn{2}{c}{Dev} & \multicolumn{2}{c}{Test} \\
        \cmidrule(lr){2-3}\cmidrule(lr){4-5} & joint & split & joint & split \\ \midrule
        Large~2.1 \cite{x} & 10.0 & 20.0 & \best{91.7}\% &
          $95.8^{2}$ \\[2pt]
        \textsc{Small} 2.1 & 30.0 & 40.0 & 33.3 & 83.3 \\ \bottomrule \end{tabular}""",
    "a.txt": "\n".join(
        [
            "                 Dev             Test",
            "Model       joint   split   joint   split",
            "-----------------------------------------",
            "Large 2.1   10.0    20.0    91.7    95.8",
            "Small 2.1   30.0    40.0    33.3    83.3",
        ]
    ),
}


@pytest.mark.parametrize("name", TWO_HEADERS)
def test_two_rows_of_headers(write, compare, name):
    source = TWO_HEADERS[name]
    result = compare(write(name, source), STACKED)
    assert result.statuses == FOUND
    assert [each.text for each in result.uncovered] == ["10.0", "20.0", "30.0", "40.0"]
    swapped = source.replace("Dev", "?").replace("Test", "Dev").replace("?", "Test")
    assert "found" not in compare(write(name, swapped), STACKED).statuses


def test_names_that_hold_our_words_pass_with_a_warning(write, compare):
    table = renamed(["Together", "Fixed controller"], "Alder 7B", "Cedar (ours)")
    result = compare(write("a.txt", table), BARE)
    assert (result.statuses, codes(result)) == (FOUND, set())
    (warning,) = found(result, "paper-table-assumed")
    assert "'alder' as 'Alder 7B'" in warning.message


@pytest.mark.parametrize(
    "table",
    [
        renamed(["Fixed controller", "Together"], "Alder 7B", "Cedar (ours)"),
        renamed(["Together", "Fixed controller"], "Cedar (ours)", "Alder 7B"),
    ],
)
def test_swapped_names_that_hold_our_words_differ(write, compare, table):
    assert compare(write("a.txt", table), BARE).statuses == ["differs"] * 4


@pytest.mark.parametrize(
    "table",
    [
        renamed(["joint", "controller"], "One", "Two"),
        renamed(["joint", "controller"], "alder", "birch"),
        renamed(["Left", "Right"], "alder", "cedar"),
        renamed(["Left", "Right"], "One", "Two"),
    ],
)
def test_position_finds_figures_but_never_earns_a_pass(write, compare, table):
    result = compare(write("a.txt", table), BARE)
    assert (result.statuses, codes(result)) == (FOUND, {"paper-table-assumed"})
    result = compare(write("a.txt", table.replace("83.3", "88.3")), BARE)
    assert result.statuses == ["found", "found", "found", "differs"]


def test_unknown_names_in_another_order_accuse_nobody(write, compare):
    claims = BARE.replace('"83.3%"]]', '"95.8%"]]')
    rows = [["Model", "joint", "controller"], ["Two", "33.3%", "95.8%"], ["One", "91.7%", "95.8%"]]
    assert codes(compare(write("a.txt", bars(*rows)), claims), "error") == set()


def test_another_models_row_is_not_a_misprint_of_ours(write, compare):
    result = compare(write("a.txt", bars(*ROWS[:2], ["Medium 3", "50.0%", "60.0%"])), NAMED)
    assert result.statuses == ["found", "found", "not-found", "not-found"]


def test_our_figures_under_another_header_do_not_hide_ours(write, compare):
    claims = """[[table]]
        name = "Scores"
        row = "model"
        columns = ["accuracy(method='cot')"]
        rows = [["alder", "91.7"], ["cedar", "33.3"]]"""
    rows = [["Model", "Recall", "CoT"], ["alder", "91.7", "99.0"], ["cedar", "33.3", "44.0"]]
    assert "found" not in compare(write("a.txt", bars(*rows)), claims).statuses


def test_a_right_copy_does_not_excuse_a_wrong_one(write, compare):
    both = bars(*ROWS) + "\nAgain\n\n" + bars(*changed(2, 1, "38.3%"))
    result = compare(write("a.txt", both), NAMED)
    assert result.statuses[2] == "not-found"
    assert "38.3%" in result.claims[2].reason


OTHER = NAMED.replace("91.7", "11.1").replace("33.3", "22.2")


def test_captions_tell_like_tables_apart(write, compare):
    sets = NAMED.replace("Scores", "Table 1"), OTHER.replace("Scores", "Table 2")
    other = bars(*ROWS).replace("91.7", "11.1").replace("33.3", "22.2")
    page = "Table 1: Dev\n{}\nTable 2: Test\n{}"
    assert compare(write("a.txt", page.format(bars(*ROWS), other)), *sets).statuses == FOUND * 2
    swapped = compare(write("a.txt", page.format(other, bars(*ROWS))), *sets)
    assert swapped.statuses == ["differs", "found"] * 4


@pytest.mark.parametrize("name", ["Scores", "Table 1"])
def test_the_like_table_of_another_article_is_not_accused(write, compare, name):
    sets = (each.replace("Scores", name) for each in (NAMED, OTHER))
    result = compare(write("a.txt", "Table 1: Scores\n" + bars(*ROWS)), *sets)
    assert result.statuses == FOUND + ["not-found"] * 4
    (finding,) = result.findings
    assert (finding.code, finding.set) == ("not-in-paper", "set2")


def test_two_of_our_tables_may_be_parts_of_one(write, compare):
    more = NAMED.replace("Scores", "Means").replace("Large 2.1", "Mean").replace("Small 2.1", "Max")
    table = bars(*ROWS, ["Mean", "91.7%", "95.8%"], ["Max", "33.3%", "88.3%"])
    assert compare(write("a.txt", table), NAMED + more).statuses == ["found"] * 7 + ["differs"]


def test_uncovered_cells_and_percentages_are_listed(article, compare):
    rows = [*ROWS, ["Human", "97.5%", "0.98"]]
    result = compare(article(rows, "In 2024 we cut the cost by 40%."), NAMED)
    assert [each.text for each in result.uncovered] == ["40%", "97.5%", "0.98"]
    assert result.uncovered[1].place == article.place(3)
    assert (codes(result), codes(result, "note")) == (set(), {"uncovered-numbers"})


def test_a_lowered_digit_is_no_part_of_the_figure(write, compare):
    assert compare(write("a.txt", bars(*changed(2, 1, "0.33₃"))), NAMED).statuses != FOUND
