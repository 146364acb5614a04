import gzip
import hashlib
import json
import random
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import brotli
import pytest

from ledger import Ledger, LedgerError
from ledger.log import entries
from tests.support.upkeep import blob_path
from tests.support.web import page

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = b"High water is at noon.\n" * 50
ZIPPED = gzip.compress(TEXT)
OK = b"HTTP/1.1 200 OK\r\n"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def limited(ledger, **changes):
    return Ledger(settings=ledger.settings._replace(**changes))


def test_a_capture_keeps_its_provenance(site, ledger, store):
    headers = {"Content-Encoding": "gzip", "Set-Cookie": "id=s3cret; Path=/", "ETag": "v1"}
    final = site.serve("/files/tides", ZIPPED, "Text/Plain; charset=utf-8", headers=headers)
    url = site.redirect("/go", "files/tides", 301, {"Set-Cookie": "s3cret"}) + "#top"
    result = ledger.archive_source(f" {url} ", " the table ")

    assert (result["sha256"], result["evidence_id"]) == (sha256(TEXT), f"ev_{sha256(TEXT)[:16]}")
    assert (result["original_url"], result["final_url"]) == (url, final)
    assert (result["filename"], result["content_type"]) == ("tides.txt", "text/plain")
    assert (result["status"], result["error_code"]) == ("archived", "REMOTE_NOT_CONFIGURED")
    assert ledger.source_file(url).read_bytes() == TEXT
    capture = store.db.execute("SELECT * FROM captures").fetchone()
    assert (capture["sent_sha256"], capture["content_encoding"]) == (sha256(ZIPPED), "gzip")
    assert (capture["peer_address"], capture["note"]) == ("127.0.0.1", "the table")
    assert ["ETag", "v1"] in json.loads(capture["response_headers"])
    hop = store.db.execute("SELECT * FROM redirects").fetchone()
    assert (hop["url"], hop["http_status"]) == (url, 301)
    assert "s3cret" not in capture["response_headers"] + hop["response_headers"]
    entries.require_intact(store, "capture", result["capture_id"])


def test_a_b_a_is_three_captures_and_two_blobs(site, ledger, store, rows):
    results = [ledger.archive_source(site.serve("/", body)) for body in "ABA"]
    assert [(r["already_archived"], r["content_changed"]) for r in results] == [
        (False, False),
        (False, True),
        (True, True),
    ]
    assert results[0]["evidence_id"] in results[1]["warnings"][0]
    assert sorted(store.blobs) == sorted(map(sha256, (b"A", b"B")))
    assert rows("SELECT times_seen FROM sources ORDER BY 1") == [(1,), (2,)]

    mirror = ledger.archive_source(site.serve("/mirror", "A"))
    assert (mirror["original_url"], mirror["warnings"]) == (site.url("/mirror"), [])
    assert rows("SELECT count(*) FROM extractions") == [(2,)]


def test_captures_at_once_share_one_blob_and_one_text(site, ledger, rows):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(ledger.archive_source, [site.serve("/", TEXT)] * 4))
    assert sorted(r["already_archived"] for r in results) == [False, True, True, True]
    assert rows("SELECT count(*) FROM extractions") == [(1,)]


@pytest.mark.parametrize("state", ["missing", "damaged"])
def test_known_bytes_repair_their_blob(site, ledger, state):
    url = site.serve("/", TEXT)
    blob = blob_path(ledger, ledger.archive_source(url)["sha256"])
    blob.unlink()
    if state == "damaged":
        blob.write_bytes(TEXT.upper())
    (warning,) = ledger.archive_source(url)["warnings"]
    assert warning.startswith("BLOB_REPAIRED")
    assert state in warning
    assert blob.read_bytes() == TEXT


NOISE = random.Random(1).randbytes(300_000)
LARGE = NOISE + bytes(2**22)


@pytest.mark.parametrize(
    ("path", "media_type", "encoding", "sent", "kept"),
    [
        ("/", "text/plain", "deflate", zlib.compress(TEXT), TEXT),
        ("/", "text/plain", "deflate", zlib.compress(TEXT, wbits=-15), TEXT),
        ("/", "text/plain", "deflate, GZIP", gzip.compress(zlib.compress(TEXT)), TEXT),
        ("/", "text/plain", "gzip", ZIPPED + ZIPPED + b"\0\0\0", TEXT + TEXT),
        ("/", None, "x-gzip", gzip.compress(NOISE + bytes(2**20)), NOISE + bytes(2**20)),
        ("/a.tar.gz", None, "gzip", ZIPPED, ZIPPED),
        ("/", "application/gzip", "gzip", ZIPPED, ZIPPED),
        ("/", None, "identity", ZIPPED, ZIPPED),
        ("/", None, "br", brotli.compress(LARGE, quality=1), LARGE),
        ("/", None, "zstd", zstd.compress(LARGE) + zstd.compress(TEXT), LARGE + TEXT),
    ],
    ids=[
        "zlib",
        "raw",
        "stacked",
        "members",
        "large",
        "gz name",
        "gz type",
        "identity",
        "br",
        "zstd",
    ],
)
def test_the_artifact_is_what_a_browser_saves(site, ledger, path, media_type, encoding, sent, kept):
    url = site.serve(path, sent, media_type, headers={"Content-Encoding": encoding})
    result = ledger.archive_source(url)
    unread = [] if kept.startswith(TEXT) else ["TEXT_FAILED"]
    assert (result["sha256"], [w.split(":")[0] for w in result["warnings"]]) == (
        sha256(kept),
        unread,
    )


def test_an_unknown_encoding_is_kept_as_sent_and_refutes_nothing(site, ledger):
    url = site.serve("/", b"squeezed", headers={"Content-Encoding": "compress"})
    assert ledger.archive_source(url)["warnings"][0].startswith("STILL_ENCODED")
    assert ledger.check_quotes(url, "High water")["counts"]["unverifiable"] == 1


GZIP = OK + b"Content-Encoding: gzip\r\n"
FAILURES = {
    "404": (b"HTTP/1.1 404 No\r\n\r\n", "DOWNLOAD_FAILED", 404),
    "410": (b"HTTP/1.1 410 Gone\r\n\r\n", "DOWNLOAD_FAILED", 410),
    "206": (b"HTTP/1.1 206 Part\r\n\r\nab", "UNSUPPORTED_RESPONSE", 206),
    "no location": (b"HTTP/1.1 302 Found\r\n\r\n", "UNSUPPORTED_RESPONSE", 302),
    "to a file": (b"HTTP/1.1 302 Found\r\nLocation: file:///a\r\n\r\n", "UNSAFE_URL", 302),
    "loop": (b"HTTP/1.1 302 Found\r\nLocation: /\r\n\r\n", "DOWNLOAD_FAILED", 302),
    "empty": (OK + b"\r\n", "UNSUPPORTED_RESPONSE", 200),
    "short": (OK + b"Content-Length: 9\r\n\r\nabc", "DOWNLOAD_FAILED", 200),
    "no last chunk": (OK + b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n", "DOWNLOAD_FAILED", 200),
    **{
        f"cut {name}": (
            OK + b"Content-Encoding: %s\r\n\r\n%s" % (name.encode(), body[:-2]),
            "DOWNLOAD_FAILED",
            200,
        )
        for name, body in [("br", brotli.compress(TEXT)), ("zstd", zstd.compress(TEXT))]
    },
    "cut gzip": (GZIP + b"\r\n" + ZIPPED[:-4], "DOWNLOAD_FAILED", 200),
    "cut member": (GZIP + b"\r\n" + ZIPPED + ZIPPED[:20], "DOWNLOAD_FAILED", 200),
    "cut gzip file": (
        GZIP + b"Content-Type: application/gzip\r\n\r\n" + ZIPPED[:-4],
        "DOWNLOAD_FAILED",
        200,
    ),
    "not gzip": (GZIP + b"\r\n" + TEXT, "DOWNLOAD_FAILED", 200),
    "declared large": (OK + b"Content-Length: 1048577\r\n\r\n", "FILE_TOO_LARGE", 200),
    "counted large": (OK + b"\r\n" + bytes(2**20 + 1), "FILE_TOO_LARGE", 200),
    "inflates large": (GZIP + b"\r\n" + gzip.compress(bytes(2**21)), "FILE_TOO_LARGE", 200),
    "large headers": (OK + b"X: y\r\n" * 40_000 + b"\r\nab", "DOWNLOAD_FAILED", None),
    "absurd length": (OK + b"Content-Length: %s\r\n\r\n" % (b"9" * 5000), "DOWNLOAD_FAILED", None),
    "not http": (b"hello\r\n\r\n", "DOWNLOAD_FAILED", None),
}


@pytest.mark.parametrize("case", FAILURES)
def test_a_failure_is_an_error_and_a_row_and_never_an_artifact(site, ledger, store, rows, case):
    response, code, status = FAILURES[case]
    with pytest.raises(LedgerError, match=code):
        limited(ledger, max_file_size_mb=1).archive_source(site.raw("/", response))
    assert rows("SELECT error_code, http_status, sha256 FROM captures") == [(code, status, None)]
    assert list(store.blobs) == list((store.root / "tmp").iterdir()) == []


def test_the_limits_are_inclusive(site, ledger):
    site.serve("/3", bytes(2**20))
    for hop in range(3):
        site.redirect(f"/{hop}", f"/{hop + 1}")
    result = limited(ledger, max_file_size_mb=1, max_redirects=3).archive_source(site.url("/0"))
    assert result["size_bytes"] == 2**20
    with pytest.raises(LedgerError, match="MAX_REDIRECTS"):
        limited(ledger, max_redirects=2).archive_source(site.url("/0"))


def trickle(site, start):
    def respond(request):
        request.wfile.write(start)
        while not site.closing.wait(0.02):
            request.wfile.write(b"a")

    return site.handle("/slow", respond)


@pytest.mark.parametrize("start", [OK + b"X: ", OK + b"\r\n"], ids=["headers", "body"])
def test_a_trickle_does_not_outlast_the_deadline(site, ledger, rows, start):
    with pytest.raises(LedgerError, match="HTTP_DEADLINE_SECONDS"):
        limited(ledger, http_deadline_seconds=0.3).archive_source(trickle(site, start))
    assert rows("SELECT error_code FROM captures") == [("DOWNLOAD_FAILED",)]


def test_silence_times_out(site, ledger):
    url = site.handle("/", lambda _: site.closing.wait())
    with pytest.raises(LedgerError, match="HTTP_TIMEOUT_SECONDS"):
        limited(ledger, http_timeout_seconds=0.2).archive_source(url)


@pytest.mark.parametrize("moment", ["Downloading", "Saving", "Archiving"])
def test_a_cancelled_call_stores_nothing(site, store, rows, moment):
    def cancel(activity, done, total):
        if activity == moment and (done or moment != "Downloading"):
            raise KeyboardInterrupt

    ledger = Ledger(progress=cancel)
    archive = ledger.archive_sources if moment == "Archiving" else ledger.archive_source
    with pytest.raises(KeyboardInterrupt):
        archive(site.serve("/", TEXT) if moment == "Saving" else trickle(site, OK + b"\r\n"))
    assert rows("SELECT * FROM captures") == list(store.blobs) == []


def test_ordinary_urls_and_locations(site, ledger):
    site.serve("/Tide%20(sea)/caf%C3%A9", TEXT)
    site.serve("/caf%E9", TEXT)
    found = b"HTTP/1.1 302 Found\r\nLocation: %s\r\n\r\n"
    urls = [
        f"<{site.url('/Tide (sea)/café#noon')}>",
        site.raw("/utf8", found % "/Tide (sea)/café".encode()),
        site.raw("/latin1", found % b"/caf\xe9"),
    ]
    assert [ledger.archive_source(url)["sha256"] for url in urls] == [sha256(TEXT)] * 3


def test_a_cookie_lives_for_one_capture(site, ledger):
    def gate(request):
        if request.headers["Cookie"] == "pass=caf\xe9":
            request.reply(TEXT)
        else:
            request.reply("", status=302, headers={"Location": "/", "Set-Cookie": "pass=caf\xe9"})

    for _ in range(2):
        assert ledger.archive_source(site.handle("/", gate))["sha256"] == sha256(TEXT)
    assert [bool(request.headers["Cookie"]) for request in site.requests] == [False, True] * 2


@pytest.mark.parametrize(
    ("location", "code"), [("/users/sign_in?next=a", "SIGN_IN_WALL"), ("/", "SOFT_404")]
)
def test_a_diversion_is_flagged_whatever_the_page_says(site, ledger, location, code):
    site.serve(location, page("<p>Tervetuloa</p>"))
    (warning,) = ledger.archive_source(site.redirect("/news/tides", location))["warnings"]
    assert warning.startswith(code)


def test_one_failure_does_not_stop_a_batch(site, ledger):
    good = [site.serve(f"/{n}", f"page {n}") for n in range(6)]
    result = ledger.archive_sources([site.url("/gone"), "nonsense", *good, good[0] + "#again"])
    assert [each["original_url"] for each in result["archived"]] == good
    assert [each["error_code"] for each in result["failed"]] == ["DOWNLOAD_FAILED", "UNSAFE_URL"]


def test_an_overlong_note_is_refused_before_any_request(site, ledger):
    with pytest.raises(LedgerError, match="INVALID_ARGUMENT"):
        ledger.archive_source(site.serve("/", TEXT), "x" * 2001)
    assert site.requests == []
