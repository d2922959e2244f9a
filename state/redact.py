"""Keep secrets out of all that relight generates. The user's own files are never changed."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Match

MASK = "[redacted]"

_NAME_HINTS = ("pass", "pwd", "secret", "token", "key", "credential", "auth", "cookie")
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase|wort)|(?<![a-z])pass|[_-]pwd|secret|token|credentials?|cookie|[_-]auth"
    r"|(?:api|access|private|secret|signing|encryption|master|license|account|auth|app|role)[ _-]?key"
    r"|(?-i:_KEY))(?:[_-]?(?:base|value|\d))?"
)
_VALUE = r"""(?P<secret>"[^"\n]{1,500}"|'[^'\n]{1,500}'|`[^`\n]{1,500}`|[^\s"'`&]{1,2000})"""

# (lowercase hints, pattern). Hooks redact on every turn, so nothing is compiled before a hint is seen.
_SHAPES = (
    (
        ("private key",),
        r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?P<secret>.+?)(?=-----END |\n\n\S+ |\Z)",
    ),
    (("://",), r"://[^\s/:@]{0,200}:(?P<secret>[^\s/]{1,500})@(?=[\w\[])"),
    (("://",), r"://(?P<secret>[A-Za-z0-9_-]{24,500})@"),
    (("bearer ", "basic "), r"(?i:\b(?:bearer|basic)) (?P<secret>(?=[^\s\d=]{0,200}[\d=])[\w.~+/=-]{12,})"),
    (("authorization",), r"""(?i)authorization["']?: *["']?[a-z]{4,12} (?P<secret>[\w.~+/=-]{16,})"""),
    (("curl ",), r"""(?<= )(?:-u|--user)[ =]["']?[^\s:]{1,100}:(?P<secret>(?!\d+\b)[^\s"']+)"""),
    (("mysql", "sshpass"), r"(?:(?:mysql\w*) [^\n]{0,200}?(?<= )-p|sshpass -p ?)(?P<secret>\S+)"),
    (("sk-",), r"(?<![\w-])(?P<secret>sk-(?=[\w-]{0,200}[\dA-Z])[\w-]{20,})"),
    (("k_live_", "k_test_", "whsec_"), r"\b(?P<secret>(?:[sr]k_(?:live|test)|whsec)_\w{10,})"),
    (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"),
        r"\b(?P<secret>(?:gh[pousr]_|github_pat_|glpat-)[\w-]{20,})",
    ),
    (("hf_", "npm_", "gsk_", "xai-"), r"\b(?P<secret>(?:hf_|npm_|gsk_|xai-)[A-Za-z0-9]{30,})"),
    (("pypi-", "sg."), r"\b(?P<secret>pypi-AgE[\w-]{30,}|SG\.[\w-]{20,}\.[\w-]{20,})"),
    (("akia", "asia"), r"\b(?P<secret>A[KS]IA[A-Z0-9]{16})\b"),
    (("aiza", "ya29."), r"\b(?P<secret>AIza[\w-]{30,}|ya29\.[\w-]{20,})"),
    (("xox", "xapp-"), r"\b(?P<secret>(?:xox[abeprs]|xapp)-[\w-]{10,})"),
    (("eyj",), r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
    (
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<secret>[\w/-]{16,})",
    ),
    ((":aa",), r"(?<!\d)(?P<secret>\d{8,10}:AA[\w-]{30,})"),
    (  # A random string soon after such a word, as in "API key for iOS: ..."
        ("key", "token", "secret"),
        r"(?i:\b(?:key|token|secret)\b)[^\n]{0,30}?[ `'\"](?P<secret>(?:[a-z]{2,8}_)?"
        r"(?=(?:[A-Za-z0-9]{0,3}?[a-z0-9][A-Z]){4}|(?:[A-Za-z]{0,5}\d{1,4}(?=[A-Za-z])){4})(?=\w{0,40}[A-Z])"
        r"[A-Za-z0-9]{24,200})(?![\w/(])",
    ),
    (("sig=", "signature="), r"(?i)[?&](?:[\w-]{0,10}-)?sig(?:nature)?=(?P<secret>[\w%+/=-]{16,})"),
)
_ASSIGNED = rf"""(?i){_SECRET_NAME}["'`*]{{0,3}}(?P<sign>=| ?:=? ?| = | is |\s)\*{{0,2}} ?{_VALUE}"""
_PLACEHOLDERS = ("$", "<", "{", "%", "*", "...", "…", "[redacted", "xxx", "your", "os.", "process.", "env.")
_PATHS = ("/", "./", "../", "~/", "http://", "https://")
_HASHES = ("argon2", "pbkdf2", "sha", "base64", "(")
_PLAIN_VALUES = frozenset(("true", "false", "none", "null", "yes", "no", "on", "off"))


def redact(text: str) -> str:
    """The text with each password, key and token replaced by [redacted]. Safe to apply twice."""
    lowered = text.lower()
    for hints, pattern in _SHAPES:
        for hint in hints:
            if hint in lowered:
                import re

                text = re.sub(pattern, _mask, text)
                break
    if any(hint in lowered for hint in _NAME_HINTS):
        text = _mask_assignments(text)
    return text


def looks_secret(name: str, value: str) -> bool:
    """Whether an environment variable should be kept out of files and output."""
    if not value or value.lower() in _PLAIN_VALUES:
        return False
    if value.isdecimal() and name.upper().endswith(("TOKENS", "KEYS")):
        return False  # A count, as in MAX_TOKENS=4096.
    import re

    if re.search(rf"(?i)(?:{_SECRET_NAME}|^key|_key)s?$", name):
        return True
    return redact(value) != value


def _mask(match: Match[str]) -> str:
    if match["secret"].startswith(("$", "<", "{")):
        return match[0]
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def _mask_assignments(text: str) -> str:
    import re

    pattern = re.compile(_ASSIGNED)
    pieces, copied, position = [], 0, 0
    while match := pattern.search(text, position):
        start, end = match.span("secret")
        if text[start] in "\"'`":
            start, end = start + 1, end - 1
        else:
            end = start + len(match["secret"].rstrip(".,;)}"))
        if _is_secret_value(match, text[start:end]):
            pieces += [text[copied:start], MASK]
            copied = position = end
        else:
            position = match.start("secret")  # The harmless word may itself be the next secret's name.
    return "".join(pieces) + text[copied:]


def _is_secret_value(match: Match[str], value: str) -> bool:
    """Notes talk about tokens and passwords far more often than they hold one."""
    lowered = value.lower()
    if len(value) < 3 or lowered in _PLAIN_VALUES or lowered.startswith(_PLACEHOLDERS + _PATHS):
        return False
    sign = match["sign"].strip()
    word = match.string[max(0, match.start() - 40) : match.start("sign")].split()[-1].lstrip("\"'`(*")
    if sign == "=" and " " not in match["sign"]:
        return not (value.isdigit() and word.lower() == "pass")
    mixed = " " not in value and any(c.isdigit() for c in value) and any(c.isalpha() for c in value)
    if not sign:
        is_flag = word.startswith("--") and not value.startswith("-")
        is_told = word.lower() == "password" and mixed and len(value) >= 8 and not lowered.startswith(_HASHES)
        return (is_flag or is_told) and match["sign"] == " "
    if word.lower().strip("*") == "pass" or "(" in value:
        return False
    quoted = match["secret"][0] in "\"'" or (match["secret"][0] == "`" and "password" in word.lower())
    if sign == "is":
        return mixed and len(value) >= 7
    ends_line = match.string[match.end() : match.end() + 1] in ("", "\n")
    as_setting = ends_line and " " not in value and (word.isupper() or word == "password")
    return quoted or as_setting or (mixed and len(value) >= 6) or (value.isalnum() and len(value) >= 24)
