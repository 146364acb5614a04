import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.sync.layout import mask_text, mask_url

BASE = "https://example.org/a"


@pytest.mark.parametrize(
    "name",
    """token access_token apiKey API-KEY apikey key key2 sig X-Amz-Signature X-Amz-Credential
    AWSAccessKeyId Key-Pair-Id client_secret password pwd auth Authorization code PHPSESSID
    %74oken user[token] rlkey""".split(),  # noqa: SIM905
)
def test_a_secret_is_known_by_its_name(name):
    assert mask_url(f"{BASE}?a=1&{name}=s3;x?y&b=2#top") == f"{BASE}?a=1&{name}=REDACTED&b=2#top"


@pytest.mark.parametrize(
    ("url", "masked"),
    [
        (f"{BASE}#access_token=s3&state=1", f"{BASE}#access_token=REDACTED&state=1"),
        (f"{BASE};jsessionid=s3", f"{BASE};jsessionid=REDACTED"),
        (f"{BASE}?a=1;token=s3", f"{BASE}?a=1;token=REDACTED"),
        (f"{BASE}?token=two words&token=s3", f"{BASE}?token=REDACTED&token=REDACTED"),
        (f"{BASE}?next=/b?token=s3", f"{BASE}?next=/b?token=REDACTED"),
        (f"{BASE}?next=%2Fb%3Fa%3D1%26token%3Ds3&b=2", f"{BASE}?next=REDACTED&b=2"),
        (f"{BASE}?next=%252Fb%253Ftoken%253Ds3", f"{BASE}?next=REDACTED"),
        (f"{BASE}?t=eyJhbGciOiJub25lIn0.e30.c2ln", f"{BASE}?t=REDACTED"),
        (f"{BASE}/ghp_{'a' * 36}/b", f"{BASE}/REDACTED/b"),
        ("https://me:s3@example.org/", "https://REDACTED@example.org/"),
    ],
)
def test_a_secret_is_found_wherever_a_url_holds_it(url, masked):
    assert mask_url(url) == masked


@pytest.mark.parametrize(
    "rest",
    [
        "?q=token&author=Ng&keyword=a+b&design=1&passage=2&zip_code=3",
        "?token=",
        "/token/key@2",
        "?u=%2Fb%3Fp%3D1",
    ],
)
def test_the_rest_of_a_url_is_kept_as_typed(rest):
    assert mask_url(BASE + rest) == BASE + rest


def test_a_note_keeps_its_words():
    note = f"The key=value form, from\n{BASE}?key=%s and nowhere else."
    assert mask_text(note % "s3") == note % "REDACTED"


@given(st.text("?&;#=%3Dak/ ", max_size=30), st.text("?&;#=%3Dak/ ", max_size=30))
def test_no_surroundings_uncover_a_secret(before, after):
    assert "hunter2" not in mask_url(f"{BASE}?{before}&token=hunter2{after}")
