"""Tell a page from what stands in for one: a bot check, a wall, a soft 404 or an empty shell.

A sign alone proves nothing, since articles quote such phrases and carry banners. A stand-in shows
a sign and has next to nothing else to say.
"""

import re
from typing import NamedTuple

LONGEST_WALL = 20_000

# Characters of prose, besides a wall's own, from which a page counts as having content.
_AN_ARTICLE = 2500
_A_FEW_PARAGRAPHS = 600
_A_SENTENCE = 80


class Outline(NamedTuple):
    title: str
    heading: str
    text: str
    """Without navigation and footers."""
    noscript: str
    has_scripts: bool
    awaits_script: bool
    has_password: bool
    has_challenge: bool
    has_article: bool
    is_paid: bool
    """Whether its data for search engines says that it is behind a paywall."""


class _Kind(NamedTuple):
    titles: str
    """A whole title or heading, or one of its parts around a dash or a bar."""
    demands: str
    """How a sentence addressed to the visitor begins."""
    vocabulary: str
    """Words that mark a line as the wall's own."""
    wordiest: int = 900
    """How much prose such a wall has at most."""


_SIGN_IN = r"(?:sign|log) ?-?(?:in|on|up)"
_KINDS = {
    "BOT_CHECK": _Kind(
        r"just a moment|one moment,? please|attention required|access (?:to this page has been )?"
        r"denied|are you (?:a )?(?:robot|human)|(?:robot|bot|security|browser) check(?:point)?"
        r"|(?:human|security|captcha) verification|pardon our interruption|checking your browser.*"
        r"|making sure you.re not a bot|verify(?:ing)? (?:that )?you are (?:a )?human|ddos-guard"
        r"|client challenge|request (?:rejected|blocked)|один момент|请稍候|安全验证",
        r"(?:verify|verifying|confirm|prove|make sure) (?:that )?you(?: are|.re) (?:a |not a )?"
        r"(?:human|robot|bot)|checking (?:your browser|if the site connection)|press (?:&|and) hold"
        r"|(?:complete|solve) the (?:captcha|security check)|enable javascript and cookies"
        r"|(?:our systems have|we.ve|we have) detected unusual|enter the characters you see"
        r"|(?:sorry, )?you have been blocked|request unsuccessful",
        r"captcha|robot|\bbots?\b|human|security|ray id|unusual|automated|blocked|browser",
    ),
    "CONSENT_WALL": _Kind(
        r"before you continue.*|we (?:value|care about|respect) your privacy|(?:cookie )?consent"
        r"(?: required)?|your privacy choices|bevor sie .*|avant d.accéder .*|antes de ir a .*",
        r"(?:accept|reject|allow) all\b|(?:accept|agree to) (?:our |the use of )?cookies"
        r"|we (?:and our (?:\d+ )?partners )?use cookies|alle (?:akzeptieren|ablehnen)"
        r"|tout (?:accepter|refuser)|(?:aceptar|rechazar) todo",
        r"cookie|consent|privacy|personali[sz]|partners|\bads\b|accept|reject|datenschutz",
        wordiest=5000,
    ),
    "SIGN_IN_WALL": _Kind(
        rf"(?:please )?{_SIGN_IN}(?: (?:to|or) .{{1,40}})?"
        rf"|(?:{_SIGN_IN}|subscription|authentication) required"
        r"|anmelden|connexion|iniciar sesión|ログイン|登录",
        rf"(?:you (?:must|need to) (?:be )?)?(?:{_SIGN_IN}|logged in|signed in|subscribe|register"
        r"|create (?:an?|your) (?:free )?account)(?: now| or [\w ]{1,25})? to (?:continue|keep "
        r"reading|read (?:on|the (?:full|rest)|this)|(?:view|see|access|unlock) (?:this|the full))"
        r"|this (?:article|content|story) is (?:only |reserved |available )*(?:for|to) "
        r"(?:paid |paying )?(?:subscribers|members)",
        rf"{_SIGN_IN}|password|subscri|account",
    ),
    "SOFT_404": _Kind(
        r"(?:(?:oops|sorry|error|404|410)\W*)*(?:404|(?:page |file |article |content )?not found"
        r"|page (?:unavailable|does not exist|removed))(?:\W*(?:404|error))*\W*"
        r"|seite nicht gefunden|page (?:introuvable|non trouvée)|página no encontrada"
        r"|страница не найдена|ページが見つかりません|页面不存在|页面未找到",
        r"(?:(?:oops|sorry)\W+(?:but )?)?(?:(?:the|this|that) (?:requested )?(?:page|url|article"
        r"|content)[^.\n]{0,50}(?:(?:not|n.t|cannot) (?:be )?(?:found|exist|available)|no longer "
        r"(?:exists|available)|has been (?:removed|deleted))|we (?:could|can)(?: ?not|n?.t) find "
        r"(?:the|that|this) page)",
        r"not found|404|looking for|home ?page|search",
    ),
}
_NEEDS_SCRIPT = (
    r"(?i)(?:enable|turn on|requires?|without) javascript|javascript (?:is (?:required|disabled"
    r"|not available)|must be)|^loading\W*$"
)


def wall(page: Outline) -> str | None:
    """The warning code of what the page seems to be, or None for a page with its own content."""
    if len(page.text) >= LONGEST_WALL:
        return None
    lines = page.text.split("\n")
    names = re.split(r" [|·•–—-] |: |\n", f"{page.title}\n{page.heading}")
    names = [name.strip(" .…!?") for name in names if len(name) < _A_SENTENCE]
    marked = {"BOT_CHECK": page.has_challenge, "SIGN_IN_WALL": page.has_password}
    # `demands` are the lines addressed to the visitor, and `other` is how much prose has nothing
    # to do with a wall. The stronger the sign, the more of that a wall may have.
    for code, kind in _KINDS.items():
        demand = re.compile(rf"(?i)(?:^|[.!?] )(?:please )?(?:{kind.demands})")
        demands = [line for line in lines if demand.search(line)]
        rest = [line for line in lines if line not in demands]
        other = _prose([line for line in rest if not re.search(kind.vocabulary, line, re.I)])
        if any(re.fullmatch(kind.titles, name, re.I) for name in names):
            found = other < _A_FEW_PARAGRAPHS and _prose(lines) < kind.wordiest
            found = found and not page.has_article
        elif code == "SIGN_IN_WALL" and (
            page.is_paid or any(len(line) < 2 * _A_SENTENCE for line in demands)
        ):
            found = other < _AN_ARTICLE  # A paywall shows the first paragraphs.
        else:
            found = bool(demands or marked.get(code)) and _prose(rest) < 2 * _A_SENTENCE
            found = found and other < _A_SENTENCE
        if found:
            return code
    return "SCRIPT_SHELL" if _is_shell(page, lines) else None


def _is_shell(page: Outline, lines: list[str]) -> bool:
    own = [line for line in lines if not re.search(_NEEDS_SCRIPT, line)]
    says_so = len(own) < len(lines) or re.search(_NEEDS_SCRIPT, page.noscript)
    if page.awaits_script or says_so:
        return _prose(own) < _A_SENTENCE
    return page.has_scripts and not any(own)


def _prose(lines: list[str]) -> int:
    """The length of the lines that are sentences, not labels. UTF-8 weighs dense scripts fairly."""
    return sum(size for line in lines if (size := len(line.encode())) >= 40)
