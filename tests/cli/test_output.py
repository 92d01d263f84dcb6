from workbench.cli.output import print_table


def test_table_aligns_wide_characters_and_replaces_control_characters(capsys):
    print_table(("No.", "Writer", "Note"), [(1, "山田", None), (20, "\x1b[2J", "two\nlines")])
    assert capsys.readouterr().out.splitlines() == [
        "No.  Writer  Note",
        "──────────────────────",
        "1    山田",
        "20   ?[2J    two lines",
    ]
