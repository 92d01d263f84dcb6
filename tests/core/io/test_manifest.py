import csv
import io
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.core.case.file_access import get_file_name
from workbench.core.errors import WorkbenchError
from workbench.core.io.manifest import ManifestRow, describe_ignored_columns, read_manifest
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Kind, Role

BASE_CSV = """file,role,writer,x,y,width,height,page,kind
scans/k1.png,known,007,,,,,,
q.pdf,questioned,,10,20,1300,40,2,capitals
"""


def parse_manifest_content(directory, content):
    path = directory / "list.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_manifest(path)


def test_paths_are_relative_to_manifest(tmp_path):
    assert parse_manifest_content(tmp_path, BASE_CSV) == [
        ManifestRow(2, tmp_path / "scans" / "k1.png", Role.KNOWN, "007", "scans/k1.png"),
        ManifestRow(
            3,
            tmp_path / "q.pdf",
            Role.QUESTIONED,
            document="q.pdf",
            box=Box(10, 20, 1300, 40),
            page=1,
            kind=Kind.CAPITALS,
        ),
    ]


@pytest.mark.parametrize(
    "content",
    [
        BASE_CSV.replace(",", ";"),
        BASE_CSV.replace(",", "\t"),
        BASE_CSV.replace(",", " , "),
        "sep=|\n" + BASE_CSV.replace(",", "|"),
        "\ufeff" + BASE_CSV.replace("\n", "\r\n"),
        BASE_CSV.replace("\n", "\r"),
        "File, with exhibits of 3 May;\n\n" + BASE_CSV.replace("\n", "\n,,,\n\n"),
        BASE_CSV.replace("file,role", "FILE,Role").replace("known", "Known"),
        BASE_CSV.replace("scans/", ".\\scans\\"),
        BASE_CSV.replace("1300", "1300.00"),
        BASE_CSV.replace(",,,,,,", ""),
        BASE_CSV + BASE_CSV.splitlines()[0],
    ],
)
def test_csv_dialect_variants_parse_identically(tmp_path, content):
    expected = [replace(row, line_number=0) for row in parse_manifest_content(tmp_path, BASE_CSV)]
    assert [
        replace(row, line_number=0) for row in parse_manifest_content(tmp_path, content)
    ] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BASE_CSV.replace("questioned", "suspect"), "line 3: “suspect” is not a role"),
        ("Title\n\n" + BASE_CSV.replace("007", ""), "line 4: a known sample needs a name"),
        (BASE_CSV.replace("1300", "1.300"), "line 3: width is “1.300”"),
        (BASE_CSV.replace("1300", "1.000"), "line 3: width is “1.000”"),
        (BASE_CSV.replace("1300", "1,300"), "line 3: there are more cells"),
        (BASE_CSV.replace(",40,", ",,"), "line 3: .*“height” is missing"),
        (BASE_CSV.replace(",2,", ",0,"), "line 3: page is “0”"),
        (BASE_CSV.replace("q.pdf", ""), "line 3: no file"),
        (BASE_CSV.replace("007", '"007'), "line 2: .*quotation marks"),
        (BASE_CSV.replace("kind", "writer"), "line 1: two columns"),
        (BASE_CSV.replace("007", "Zoë").encode("cp1252"), "line 2: this is not UTF-8"),
        ("file,writer\na,Lee\nb,LEE\n", "line 3: .*“Lee” on line 2"),
        ("file,writer\na,O'Neil\nb,O’Neil\n", "line 3: .*“O'Neil” on line 2"),
        ("name,role\na.png,known\n", "no column headed “file”"),
        ("file,role\n", "lists no files"),
        ("", "no column headed"),
    ],
)
def test_error_message_has_line_number_and_cause(tmp_path, content, message):
    with pytest.raises(WorkbenchError, match=message):
        parse_manifest_content(tmp_path, content)


def test_missing_manifest_error_has_file_name(tmp_path):
    with pytest.raises(WorkbenchError, match=r"absent\.csv could not be read"):
        read_manifest(tmp_path / "absent.csv")


@given(st.text("ab0 ,;\t|\"'é", min_size=1).map(str.strip), st.sampled_from(",;\t|"))
def test_text_round_trips_with_any_delimiter(tmp_path_factory, text, delimiter):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([["file", "text"], ["a.png", text]])
    assert (
        parse_manifest_content(tmp_path_factory.mktemp("manifest"), buffer.getvalue())[0].text
        == text
    )


@pytest.mark.parametrize(
    ("heading", "advice"),
    [
        *(
            (heading, "x, y, width and height")
            for heading in ("left", "Top (px)", "x1", "hieght", "BBox")
        ),
        *((heading, "“page”") for heading in ("Page no.", "page_number", "Pg", "Pages", "Seite")),
        ("Kind of writing", "“kind”"),
    ],
)
def test_column_alias_is_rejected_with_advice(tmp_path, heading, advice):
    with pytest.raises(WorkbenchError, match=f"“{re.escape(heading)}” is not understood.*{advice}"):
        parse_manifest_content(tmp_path, f"file,role,{heading}\nq.pdf,questioned,2\n")


def test_nonempty_unknown_columns_are_reported(tmp_path):
    rows = parse_manifest_content(
        tmp_path, "file,Age,Left-handed,page,Page count,left,\nq.pdf,31,yes,1,4,,7\n"
    )
    assert describe_ignored_columns(rows) == [
        "Nothing was taken from the manifest's columns "
        "“Age”, “Left-handed”, “Page count” and number 7."
    ]
    assert describe_ignored_columns(parse_manifest_content(tmp_path, BASE_CSV)) == []


def test_invisible_characters_are_ignored(tmp_path):
    content = BASE_CSV.replace("scans", "\u202ascans").replace("007", "0\u200b07\ufeff")
    content = content.replace("role", "\u200erole").replace("known", "kno\u00adwn")
    assert parse_manifest_content(tmp_path, content) == parse_manifest_content(tmp_path, BASE_CSV)


def test_name_with_and_without_joiner_is_one_writer(tmp_path):
    rows = parse_manifest_content(tmp_path, "file,writer\na,علی\u200cرضا\nb,علیرضا\n")
    assert [row.writer for row in rows] == ["علی\u200cرضا"] * 2


@pytest.mark.parametrize(
    "template", ["\x1b[1;32m{}\x1b[0m", "\x9b32m{}", "{}_x000D_", "{0[0]}\a\x7f{0[1]}{0[2]}"]
)
def test_control_characters_are_removed_from_names_and_text(tmp_path, template):
    cells = ";".join(template.format(value) for value in ("Ann", "K12", "Pay", "one"))
    (row,) = parse_manifest_content(tmp_path, f"file;writer;document;text;group\na.png;{cells}")
    assert (row.writer, row.document, row.text, row.group) == ("Ann", "K12", "Pay", "one")


def test_control_character_in_file_name_stays_only_in_path(tmp_path):
    (row,) = parse_manifest_content(tmp_path, "file\na\ab.png")
    assert (row.path.name, row.document) == ("a\ab.png", "ab.png")
    assert get_file_name(row.path) == "a\ufffdb.png"
