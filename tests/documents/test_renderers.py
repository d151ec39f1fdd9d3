"""Typst and LaTeX set any document, and a user's text stays text."""

import pytest
from typeset_latex import latex_text, pdf_text

from calibound.documents.latex import escape, latex_table
from calibound.documents.model import Figure, Section, Table, table
from calibound.documents.typst import as_typst, write_pdf
from calibound.plots.style import drawing

MARKUP = r'#panic("x") *a* $b$ @d <e> \input{x} 5% & [f] --g | // h \u{41}'


@pytest.fixture
def document(tmp_path):
    with drawing(picture := tmp_path / "a picture.png", size=(2, 0.4)):
        pass
    long = table(MARKUP, "Row#|Words~|Blank", [(f"row{n}", "[x]", "") for n in range(90)])
    blocks = [MARKUP, f"- {MARKUP}", Table.of([MARKUP], [[MARKUP]]), Figure(MARKUP, picture)]
    more = ["One\n\nline", long, Table.of(["Empty"], []), Figure("", picture)]
    return [Section(MARKUP, blocks), Section("Second", more)]


def check(text, markup):
    assert "".join(text.split()).count("".join(markup.split())) == 7
    assert all(words in text for words in ("Second", r"One\n\nline", "row0 [x]", "row89", "Empty"))
    assert "Blank" not in text


def test_typst_sets_text_as_it_is(document, tmp_path):
    write_pdf(as_typst(document), tmp_path / "out/document.pdf")
    check(pdf_text(tmp_path / "out/document.pdf"), MARKUP)


def test_latex_sets_a_tables_text_as_it_is(document, tmp_path):
    tables = [block for each in document for block in each.blocks if isinstance(block, Table)]
    text = latex_text("".join(latex_table(each, "tab:a") for each in tables), tmp_path)
    text = text.replace("\N{RIGHT DOUBLE QUOTATION MARK}", '"')
    assert "".join(text.split()).count("".join(MARKUP.split())) == 3  # a caption, header and cell
    assert all(words in text for words in ("row0 [x]", "row89", "Empty")) and "Blank" not in text
    assert escape(r"\x{5%}_&") == r"\textbackslash{}x\{5\%\}\_\&"


def test_a_table_takes_its_heading_and_words_to_the_next_page(tmp_path):
    last = Section("Heading", ["Words", Table.of(["Cell"], [[n] for n in range(10)])])
    write_pdf(as_typst([Section("First", ["Line"] * 30), last], "Title"), tmp_path / "a.pdf")
    before, _, after = pdf_text(tmp_path / "a.pdf").partition("1 of 2")
    assert "Line" in before and "Line" not in after
    assert all(word in after for word in ("Heading", "Words", "Cell"))
