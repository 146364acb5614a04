"""Downloads, search and verification, on a loopback web site."""

import os
import random
import sqlite3
from contextlib import closing
from itertools import accumulate, count

from ledger import Ledger, Settings
from tests.benchmarks.measure import LEDGER, Figure, in_turn, peak_mib, ratio, sh, with_ledger
from tests.support.web import page, serving

_MEGABYTE = 1_000_000


def _ledger(root, site):
    return Ledger(settings=Settings.load(_environment(root, site)))


def _environment(root, site):
    return with_ledger(root, EVIDENCE_ALLOW_HOSTS=site.host, MAX_FILE_SIZE_MB="500")


def download(bench):
    """Every download has new bytes, so none is spared by being known."""
    block = os.urandom(_MEGABYTE)

    def respond(request):
        megabytes = int(request.path.partition("?")[2])
        request.reply(
            b"", "application/octet-stream", headers={"Content-Length": megabytes * _MEGABYTE}
        )
        request.wfile.write(os.urandom(16) + block[16:])
        for _ in range(megabytes - 1):
            request.wfile.write(block)

    with serving() as site:
        url, root = site.handle("/data.bin", respond), bench.scratch / "downloads"
        ledger, env, saved = _ledger(root, site), _environment(root, site), bench.scratch / "saved"

        def curl():
            sh("curl", "-sf", "--noproxy", "*", "-o", saved, f"{url}?200")
            sh("openssl", "sha256", saved)

        contenders = [
            lambda: ledger.archive_source(f"{url}?200"),
            lambda: sh(LEDGER, "archive", f"{url}?200", env=env),
            curl,
        ]
        call, command, theirs = in_turn(contenders, 5, lambda: saved.unlink(missing_ok=True))
        yield ratio("A 200 MB download, as a call", call, "curl and openssl", theirs, 1.5)
        yield ratio("The same as a command", command, "curl and openssl", theirs, 1.5)
        large, small = (peak_mib(LEDGER, "archive", f"{url}?{size}", env=env) for size in (200, 1))
        yield Figure("Its memory, above a 1 MB download's", "", "", large - small, 30, " MiB")

    blobs = list(root.glob("blobs/*/*"))
    contenders = [lambda: sh(LEDGER, "verify", env=env), lambda: sh("openssl", "sha256", *blobs)]
    ours, theirs = in_turn(contenders, 3)
    yield ratio("`verify`, mostly blobs", ours, "openssl", theirs, 2)


def many(bench):
    """Pages of 1,500 words, drawn from 30,000 with the frequencies of a natural language."""
    rng = random.Random(0)
    words = [
        "".join(rng.choices("bcdfghklmnprtvaeiou", k=rng.randint(3, 9))) for _ in range(30_000)
    ]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def respond(request):
        paragraphs = (" ".join(rng.choices(words, cum_weights=weights, k=100)) for _ in range(15))
        request.reply(page("".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)))

    with serving() as site:
        urls = (f"{site.handle('/page', respond)}?{number}" for number in count())
        large, small = (_ledger(bench.scratch / name, site) for name in ("10000", "1000"))
        for ledger, pages in ((large, 10_000), (small, 1000)):
            assert not ledger.archive_sources([next(urls) for _ in range(pages)])["failed"]
        contenders = [lambda it=it: it.archive_source(next(urls)) for it in (large, small)]
        ours, theirs = in_turn(contenders, bench.rounds * 5)
    yield ratio("Archiving one page among 10,000", ours, "among 1,000", theirs, 1.5)

    root, word = large.settings.root, words[2000]

    def bare():
        with closing(sqlite3.connect(root / "ledger.db")) as db:
            db.execute(
                "SELECT snippet(source_index, -1, '', '', '', 36) FROM source_index(?)"
                " ORDER BY rank LIMIT 20",
                (word,),
            ).fetchall()

    contenders = [
        lambda: large.search_sources(word, limit=20),
        bare,
        lambda: sh("grep", "-rliw", word, root / "blobs"),
    ]
    ours, query, grep = in_turn(contenders, bench.rounds)
    yield ratio("Searching 10,000 pages, as a call", ours, "the bare FTS5 query", query, 3)
    yield ratio("The same", ours, "`grep -r`", grep, 0.1)
