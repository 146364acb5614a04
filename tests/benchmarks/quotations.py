"""Sample quotations from saved pages and PDFs, type them as people do, alter some, and score.

The text that quotations are drawn from never comes from the reader under test: it is the article
that each set's authors recorded beside a page, or `pdftotext`'s reading of a PDF.
"""

import argparse
import gzip
import json
import random
import re
import subprocess
import tempfile
import unicodedata
from collections import Counter, defaultdict
from html import unescape
from pathlib import Path
from typing import NamedTuple

PER_DOCUMENT = 8
ASCII = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "–": "-", "—": "--", "\xa0": " "})
ABSENT = "The committee has not yet decided whether the harbour will reopen in the spring."


class Document(NamedTuple):
    group: str
    name: str
    data: bytes
    paragraphs: list[str]


class Case(NamedTuple):
    label: str
    """`true`, `altered` or `absent`."""
    how: str
    quote: str


def pages(readability, articles):
    for folder in sorted((readability / "test/test-pages").iterdir()):
        article = re.sub(r"\s+", " ", (folder / "expected.html").read_text("utf-8"))
        blocks = re.findall(r"<p\b[^>]*>(.*?)</p>", article)
        texts = [unescape(re.sub("<[^>]*>", "", re.sub("<br[^>]*>", " ", b))) for b in blocks]
        yield Document("pages", f"{folder.name}.html", saved(folder / "source.html"), texts)
    for name, truth in sorted(json.loads((articles / "ground-truth.json").read_bytes()).items()):
        data = saved(articles / f"html/{name}.html.gz")
        yield Document("pages", f"{name[:12]}.html", data, truth["articleBody"].split("\n"))


def saved(path):
    """These sets were converted to UTF-8, whatever a page declares. A byte order mark says so."""
    data = path.read_bytes()
    return b"\xef\xbb\xbf" + (gzip.decompress(data) if path.suffix == ".gz" else data)


def pdfs(folders):
    for path in sorted(path for folder in folders for path in folder.rglob("*.pdf")):
        done = subprocess.run(["pdftotext", path, "-"], capture_output=True)
        blocks = re.split(r"\n\n|\f", done.stdout.decode("utf-8", "replace"))
        # A block of short lines is a table or a form, which nobody reads as sentences.
        prose = [block for block in blocks if len(block) > 40 * block.count("\n")]
        yield Document("PDFs", path.name, path.read_bytes(), prose)


def block_pages(folder):
    for path in sorted((folder / "html").rglob("*.htm*")):
        if not path.name.endswith("~"):
            yield Document("block pages", f"{path.stem}.html", path.read_bytes(), [])


def sentences(paragraph):
    for sentence in re.split(r"(?<=[a-z]{2}[.!?]) (?=[A-Z])|(?<=。)", " ".join(paragraph.split())):
        words = sentence.split()
        is_prose = sum(word.strip(",.").isalpha() for word in words) > 0.7 * len(words)
        is_whole = 8 <= len(words) <= 60 and is_prose and re.search(r"[.!?][\"”]?$", sentence)
        is_unspaced = sentence.endswith("。") and 15 <= len(sentence) <= 150
        if (is_whole or is_unspaced) and not re.search(r"[\[\]…]|\. ?\.", sentence):
            yield sentence.strip()


def fragment(sentence, chance):
    words = sentence.split()
    size = chance.randint(min(5, len(words)), len(words))
    start = chance.randint(0, len(words) - size)
    return " ".join(words[start : start + size]).strip(",;:")


def bold(sentence, chance):
    return replace_one(r"(?<= )[^\W\d]{4,}(?= )", lambda word: f"**{word}**", sentence, chance)


def replace_one(pattern, change, sentence, chance):
    found = list(re.finditer(pattern, sentence))
    if not found:
        return sentence
    match = chance.choice(found)
    return sentence[: match.start()] + change(match[0]) + sentence[match.end() :]


TYPINGS = {
    "copied": lambda s, _: s,
    "plain keyboard": lambda s, _: s.translate(ASCII),
    "a fragment": fragment,
    "a fragment, closed with a full stop": lambda s, c: fragment(s, c).rstrip(".!?") + ".",
    "no inner quotation marks": lambda s, _: re.sub('["“”]', "", s),
    "a comma dropped": lambda s, c: replace_one(r"(?<=[^\W\d]), ", lambda _: " ", s, c),
    "no accents": lambda s, _: re.sub(
        "(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", s)
    ),
    "Title Case": lambda s, _: " ".join(word[0].upper() + word[1:] for word in s.split()),
    "a bold word": bold,
    "no speaker": lambda s, _: re.sub(r",[”\"] \w+(?: \w+)? said, [“\"]", ", ", s),
}
INNER_WORD = r"(?<= )[^\W\d]{4,}(?= )"
ALTERATIONS = {
    "a digit changed": (r"\d", lambda digit: str((int(digit) + 3) % 10)),
    "a minus added": (r"(?<= )\d+(?= )", lambda number: f"-{number}"),
    "a decimal point moved": (r"(?<=\d)\.(?=\d)|(?<= \d)(?=\d+ )", lambda point: "." * (not point)),
    "a negation dropped": (r"(?<=\w) (?:not|never|no)(?= \w)", lambda _: ""),
    "a negation added": (r" (?:is|was|are|were|will|has|can)(?= \w)", lambda verb: f"{verb} not"),
    "a negation elided": (r"(?<=\w) (?:not|never)(?= \w)", lambda _: " ..."),
    "a word replaced": (INNER_WORD, lambda _: "scandalous"),
    "a word dropped": (rf"(?<=\w) {INNER_WORD}(?= \w)", lambda _: ""),
    "a prefix added": (INNER_WORD, lambda word: f"un{word}"),
    "two words swapped": (rf"{INNER_WORD} {INNER_WORD}", lambda two: " ".join(two.split()[::-1])),
}


def cases(document, seed):
    if document.group == "block pages":
        yield Case("absent", "absent", ABSENT)
        return
    chance = random.Random(f"{seed} {document.name}")
    pool = list(dict.fromkeys(s for each in document.paragraphs for s in sentences(each)))
    whole = " ".join(" ".join(document.paragraphs).split())
    for sentence in chance.sample(pool, min(PER_DOCUMENT, len(pool))):
        typed = {how: typing(sentence, chance) for how, typing in TYPINGS.items()}
        how = chance.choice([h for h in typed if h == "copied" or typed[h] != sentence])
        yield Case("true", how, typed[how])
        altered = {how: replace_one(*rule, sentence, chance) for how, rule in ALTERATIONS.items()}
        if fitting := [how for how in altered if altered[how] not in whole]:
            how = chance.choice(fitting)
            yield Case("altered", how, altered[how])
    if pool:
        yield Case("absent", "absent", ABSENT)


def with_ledger(path, quotes, scratch):
    from ledger import Ledger, Settings

    ledger = Ledger(settings=Settings(root=scratch / "ledger"))
    result = ledger.check_quotes(ledger.archive_file(path)["capture_id"], quotes)
    buckets = ("confirmed", "contradicted", "unverifiable")
    found = {f["claim"]: (bucket, f) for bucket in buckets for f in result[bucket]}
    return [found[quote] for quote in quotes]


def with_buddie(program, path, quotes, scratch):
    url, store = f"https://source.example/{path.name}", ["--store", scratch / "buddie"]
    media_type = "application/pdf" if path.suffix == ".pdf" else "text/html"
    claims, answers = scratch / "claims.json", scratch / "answers.json"
    # It takes emphasis off when it reads Markdown, and expects none in JSON.
    quotes = [quote.replace("**", "") for quote in quotes]
    claims.write_text(json.dumps({"claims": [{"quote": quote, "url": url} for quote in quotes]}))
    answers.unlink(missing_ok=True)
    for step in (
        ["add", url, path, "--content-type", media_type],
        ["check", claims, "--json", answers],
    ):
        subprocess.run([program, *step, *store], capture_output=True)
    buckets = {"FOUND": "confirmed", "FOUND_NORMALIZED": "confirmed", "NOT_FOUND": "contradicted"}
    found = json.loads(answers.read_bytes())["claims"]
    return [(buckets.get(each["verdict"], "unverifiable"), each) for each in found]


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks.quotations", description=__doc__
    )
    parser.add_argument("readability", type=Path, help="a copy of mozilla/readability")
    parser.add_argument("articles", type=Path, help="of scrapinghub/article-extraction-benchmark")
    parser.add_argument("blockpages", type=Path, help="of citizenlab/blockpages")
    parser.add_argument("pdfs", type=Path, nargs="*", help="folders of PDFs; needs pdftotext")
    parser.add_argument("--buddie", metavar="PROGRAM", help="score this buddie-verbatim instead")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--misses", type=argparse.FileType("w"), help="list each miss in this file")
    options = parser.parse_args()
    documents = [
        *pages(options.readability, options.articles),
        *pdfs(options.pdfs),
        *block_pages(options.blockpages),
    ]
    tally = defaultdict(Counter)
    with tempfile.TemporaryDirectory(prefix="ledger-benchmark-") as folder:
        for document in documents:
            score(document, options, Path(folder), tally)
    print("| Sources | Quotations | Number | Confirmed | Unverifiable | Contradicted |")
    print("|---|---|---|---|---|---|")
    for (group, label), counts in tally.items():
        shares = (
            f"{counts[bucket]:,} ({counts[bucket] / counts.total():.1%})"
            for bucket in ("confirmed", "unverifiable", "contradicted")
        )
        print(f"| {group} | {label} | {counts.total():,} | {' | '.join(shares)} |")


def score(document, options, scratch, tally):
    if not (sampled := list(cases(document, options.seed))):
        return
    path, quotes = scratch / document.name, [case.quote for case in sampled]
    path.write_bytes(document.data)
    if options.buddie:
        verdicts = with_buddie(options.buddie, path, quotes, scratch)
    else:
        verdicts = with_ledger(path, quotes, scratch)
    for case, (bucket, finding) in zip(sampled, verdicts, strict=True):
        tally[document.group, case.label][bucket] += 1
        right = "confirmed" if case.label == "true" else "contradicted"
        if options.misses and bucket != ("unverifiable" if not document.paragraphs else right):
            miss = {"document": document.name, **case._asdict(), "bucket": bucket, **finding}
            print(json.dumps(miss), file=options.misses)


if __name__ == "__main__":
    main()
