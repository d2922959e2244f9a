"""Keep secrets out of all that relight generates. The user's own files are never changed."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Match

MASK = "[redacted]"

_NAME_HINTS = ("pass", "pwd", "secret", "token", "key", "credential", "auth", "cookie")
_VARIABLE_HINTS = (*_NAME_HINTS, "_pat", "pat_", "_pw", "salt", "pepper", "creds", "jwt", "psk", "mnemonic")
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase|wort)|(?<![a-z])pass|[_-]pwd|secret|token|credentials?|cookie|[_-]auth"
    r"|(?:api|access|private|secret|signing|encryption|master|license|account|auth|app|role)[ _-]?key"
    r"|(?-i:_KEY))(?:[_-]?(?:base|value|\d))?"
)
_VALUE = r"""(?P<secret>"[^"\n]{1,500}"|'[^'\n]{1,500}'|`[^`\n]{1,500}`|[^\s"'`&]{1,2000})"""
_ARGUMENT = r"""["']?(?P<secret>(?<=")[^"\n]{1,500}|(?<=')[^'\n]{1,500}|[^\s"'`;|&-][^\s"'`;|&]{0,2000})"""
_LOGINS = "docker|podman|buildah|nerdctl|skopeo|crane|oras|cosign|registry|auth|acr|az|cf|oc|fly|ibmcloud"
_SAME_COMMAND = r"[^\n;|&]{0,300}?"

# The words of a variable's name. A secret's word may stand anywhere, as in API_KEY_OPENROUTER ...
_PASSWORD_WORDS = (
    r"\w*(?:pass(?:word|wd|phrase|wort)|secret)s?|(?:ssh|db|pg|smtp|admin|root|key|store)?pass|pwd?"
)
_KEY_WORDS = (
    r"\w*(?:token|(?:api|access|private|secret|signing|master|license|auth|app)key)s?"
    r"|keys?|pat|credentials?|creds"
)
# ... but these also name whole subsystems, so further left they count only with a random value.
_WEAK_WORDS = "auth|authorization|cookies?|salt|pepper|jwt|bearer|psk|mnemonic"
# After a secret's word, these make the variable a setting about it: TOKEN_URL, PASSWORD_MIN_LENGTH.
_SETTING_WORDS = (
    r"file(?:name)?|path|dir|ur[il]|endpoint|host|port|name|user(?:name)?|id|arn|region|type|mode|method|format"
    r"|provider|backend|helper|store|manager|command|cmd|alg(?:orithm)?|header|prefix|domain|issuer|audience"
    r"|scopes?|ttl|timeout|expir\w+|lifetime|age|len(?:gth)?|size|count|limit|rate|threshold|enabled?|required"
    r"|policy|layout|version"
)

# (lowercase hints, pattern). Hooks redact on every turn, so nothing is compiled before a hint is seen.
_SHAPES = (
    (
        ("private key",),
        r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?P<secret>.+?)(?=-----END |\n\n\S+ |\Z)",
    ),
    (("://",), r"://[^\s/:@]{0,200}:(?P<secret>[^\s/]{1,500})@(?=[\w\[])"),
    (("://",), r"://(?P<secret>[A-Za-z0-9_-]{24,500})@"),
    (("@tcp(", "@unix("), r"\w:(?P<secret>[^\s:]{1,500})@(?:tcp|unix)\("),  # The MySQL driver for Go
    (("bearer ", "basic "), r"(?i:\b(?:bearer|basic)) (?P<secret>(?=[^\s\d=]{0,200}[\d=])[\w.~+/=-]{12,})"),
    (("authorization",), r"""(?i)authorization["']?: *["']?[a-z]{4,12} (?P<secret>[\w.~+/=-]{16,})"""),
    (("curl ",), r"""(?<= )(?:-u|--user)[ =]["']?[^\s:]{1,100}:(?P<secret>(?!\d+\b)[^\s"']+)"""),
    (("mysql", "sshpass"), r"(?:(?:mysql\w*) [^\n]{0,200}?(?<= )-p|sshpass -p ?)(?P<secret>\S+)"),
    (
        ("proxyauth=", "proxy-user"),
        r"""(?:proxyauth=|proxy-user[ =])["']?[^\s:]{1,100}:(?P<secret>[^\s"',]+)""",
    ),
    ((" login ",), rf"\b(?:{_LOGINS}) login {_SAME_COMMAND}(?<= )-p[ =]?{_ARGUMENT}"),
    (
        ("twine ", "mongo", "rabbitmq"),
        rf"\b(?:twine|mongo[a-z]*|rabbitmqadmin) {_SAME_COMMAND}(?<= )-p (?!\d+:){_ARGUMENT}",
    ),
    (("-cli ",), rf"\b(?:redis|valkey)-cli {_SAME_COMMAND}(?<= )-a {_ARGUMENT}"),
    (("sqlcmd ", "zip "), rf"\b(?:sqlcmd|(?:un)?zip) {_SAME_COMMAND}(?<= )-P ?{_ARGUMENT}"),
    (("ldap",), rf"\bldap[a-z]+ {_SAME_COMMAND}(?<= )-w {_ARGUMENT}"),
    (("htpasswd ",), rf"htpasswd (?:-\w+ )*-\w*b\w* (?:-\w+ )*\S+ \S+ {_ARGUMENT}"),
    (("secret set ",), rf"secret set {_SAME_COMMAND}(?<= )(?:-b|--body)[ =]{_ARGUMENT}"),
    (
        (" login ", "authtoken "),
        rf"(?:(?:vault|wandb) login|ngrok [\w -]{{0,20}}authtoken) (?=[\w.-]{{16}}){_ARGUMENT}",
    ),
    (
        (" set ",),
        rf"(?:config(?:ure)?|secrets?) set (?:--?\w+ )*\S{{0,200}}(?i:{_SECRET_NAME})[\"']? {_ARGUMENT}",
    ),
    (
        ("-stdin", "--with-token", "sudo -s", "chpasswd", " login"),
        rf"\b(?:echo|printf) (?:-n |['\"]?%s(?:\\n)?['\"]? )?{_ARGUMENT}(?=[\"']? ?\|{_SAME_COMMAND}"
        r"(?:-stdin|--with-token|sudo -S|chpasswd| login\b))",
    ),
    (("pass:",), rf"-pass(?:in|out|word)? pass:{_ARGUMENT}"),
    (
        ("storepass ", "keypass ", "requirepass ", "masterauth "),
        rf"-(?:storepass|keypass|requirepass|masterauth) {_ARGUMENT}",
    ),
    (
        ("password '", "identified "),
        r"(?i:\bpassword|identified (?:with \w+ )?by) '(?P<secret>[^'\n]{1,500})'",
    ),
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
_VARIABLE = rf"""(?<![\w$-])(?P<name>[A-Z][A-Z0-9]{{0,40}}_[A-Z0-9_]{{1,80}})(?:=|["']?: ){_VALUE}"""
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
    if ("=" in text or ":" in text) and any(hint.upper() in text for hint in _VARIABLE_HINTS):
        import re

        text = re.sub(_VARIABLE, _mask_variable, text)
    return text


def looks_secret(name: str, value: str) -> bool:
    """Whether an environment variable should be kept out of files and output."""
    if not value or value.lower() in _PLAIN_VALUES:
        return False
    import re

    if re.fullmatch(r"GIT_CONFIG_KEY_\d+", name):
        return redact(value) != value  # The name of a setting of git's.
    # The path of a key is no secret, and the service needs it after a restart.
    return (_names_a_secret(name, value) and not (value[0] == "/" and os.path.exists(value))) or redact(
        value
    ) != value


def _names_a_secret(name: str, value: str) -> bool:
    import re

    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    is_number = re.fullmatch(r"[\d.]+[a-z]{0,2}", value) is not None
    is_random = re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-][\w+/=-]{15,}", value) is not None
    for distance, word in enumerate(reversed(words)):
        if re.fullmatch(_SETTING_WORDS, word):
            return False
        if re.fullmatch(_PASSWORD_WORDS, word):
            return True
        if re.fullmatch(_KEY_WORDS, word) and not (is_number and (distance or word.endswith("s"))):
            return True
        if re.fullmatch(_WEAK_WORDS, word) and (not distance or is_random):
            return True
    return re.search(rf"(?i){_SECRET_NAME}$", name) is not None


def _mask_variable(match: Match[str]) -> str:
    quote = match["secret"][0] if match["secret"][0] in "\"'`" else ""
    value = match["secret"].strip(quote) if quote else match["secret"].rstrip(".,;)}")
    is_prose = match[0][len(match["name"])] == ":" and not quote and value.isalpha()
    is_plain = (
        len(value) < 3 or value.lower() in _PLAIN_VALUES or value.lower().startswith(_PLACEHOLDERS + _PATHS)
    )
    if is_plain or is_prose or not _names_a_secret(match["name"], value):
        return match[0]
    return match.string[match.start() : match.start("secret")] + match["secret"].replace(value, MASK, 1)


def _mask(match: Match[str]) -> str:
    if match["secret"].startswith(("$", "<", "{", MASK)):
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
    sign = match["sign"].strip()
    word = match.string[max(0, match.start() - 40) : match.start("sign")].split()[-1].lstrip("\"'`(*")
    shortest = 1 if word + sign == "--password=" else 3
    if len(value) < shortest or lowered in _PLAIN_VALUES or lowered.startswith(_PLACEHOLDERS + _PATHS):
        return False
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
