"""The smallest office files that hold some text."""

import io
import zipfile

OFFICE = "http://schemas.openxmlformats.org"
RELATED = f"{OFFICE}/officeDocument/2006/relationships"
WORD = f'xmlns:w="{OFFICE}/wordprocessingml/2006/main" xmlns:r="{RELATED}"'
CORE = (
    '<p xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:t="http://purl.org/dc/terms/">'
    "<dc:title>Tides</dc:title><dc:creator>Harbour Board</dc:creator>"
    "<t:created>2031-05-04</t:created></p>"
)


def zipped(parts):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def relationships(*targets, kind="hyperlink", mode=""):
    listed = "".join(
        f'<Relationship Id="r{n}" Type="{RELATED}/{kind}" Target="{target}" {mode}/>'
        for n, target in enumerate(targets)
    )
    return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{listed}</Relationships>'


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def hyperlink(label):
    return f'<w:hyperlink r:id="r0">{run(label)}</w:hyperlink>'


def docx(*paragraphs, link="", note=""):
    body = "".join(f"<w:p>{paragraph}</w:p>" for paragraph in paragraphs)
    footnote = f'<w:footnote w:id="2"><w:p>{note}</w:p></w:footnote>'
    return zipped(
        {
            "word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>",
            "word/footnotes.xml": f"<w:footnotes {WORD}>{footnote}</w:footnotes>",
            "word/_rels/document.xml.rels": relationships(link, mode='TargetMode="External"'),
            "docProps/core.xml": CORE,
        }
    )


def pptx(*slides):
    """The slides' files are named in the opposite order to that in which they are shown."""
    names = [f"slides/slide{n}.xml" for n in range(len(slides), 0, -1)]
    listed = "".join(f'<sldId r:id="r{n}"/>' for n in range(len(slides)))
    return zipped(
        {
            "ppt/presentation.xml": f'<p xmlns:r="{RELATED}"><sldIdLst>{listed}</sldIdLst></p>',
            "ppt/_rels/presentation.xml.rels": relationships(*names, kind="slide"),
            **{
                f"ppt/{name}": f"<sld><p><r><t>{text}</t></r></p></sld>"
                for name, text in zip(names, slides, strict=True)
            },
        }
    )


def xlsx(*rows):
    def cell(value):
        is_text = isinstance(value, str)
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"
        )

    data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    sheets = '<sheets><sheet name="Boats" sheetId="1" r:id="r0"/></sheets>'
    return zipped(
        {
            "_rels/.rels": relationships("xl/workbook.xml", kind="officeDocument"),
            "xl/workbook.xml": f'<workbook xmlns:r="{RELATED}">{sheets}</workbook>',
            "xl/_rels/workbook.xml.rels": relationships("worksheets/s.xml", kind="worksheet"),
            "xl/worksheets/s.xml": f"<worksheet><sheetData>{data}</sheetData></worksheet>",
        }
    )


def epub(*chapters):
    numbers = range(len(chapters))
    items = "".join(f'<item id="c{n}" href="chapter%20{n}.xhtml"/>' for n in numbers)
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    return zipped(
        {
            "META-INF/container.xml": '<c><rootfile full-path="book/all.opf"/></c>',
            "book/all.opf": f"<package>{items}<spine>{spine}</spine></package>",
            **{
                f"book/chapter {n}.xhtml": f"<html><head><title/></head><p>{text}</p></html>"
                for n, text in enumerate(chapters)
            },
        }
    )
