"""Telling credentials from other files. They reach the mount only when the user names them."""

from __future__ import annotations

import re

from relight.state.redact import redact

_BY_NAME = re.compile(
    r"""(?x)
      .*/\.(ssh|aws|azure|gnupg|kube|docker|netrc|git-credentials|pypirc|pgpass|my\.cnf|vault-token|oci|s3cfg
        |boto|password-store|pki|terraformrc|terraform\.d|huggingface|kaggle|modal\.toml|fly|mc)
    | ~/\.config/(gh|hub|glab-cli|gcloud|rclone|op|sops|doctl|github-copilot|containers|git/credentials)
    | ~/\.local/share/(keyrings|uv/credentials) | ~/\.(cargo|gem)/credentials(\.toml)?
    | ~/\.m2/settings.*\.xml
    | /etc/(ssl/private|apt/auth\.conf.*|wireguard|krb5\.keytab|letsencrypt|mysql/debian\.cnf)
    """
)
_LOGIN = re.compile(
    r"(?i).*/[^/]*(credential|secret|token|auth|login|passw|api[-_]?key)s?(\.(json|ya?ml|toml|txt))?"
)
#: Settings that are whole without one of their lines.
_BY_LINE = re.compile(
    r"~/\.\w*(rc|profile|env|login|aliases|gitconfig)|.*/(\.?npmrc|pip\.conf|\.env(\.\w+)?|\w+\.env)"
    r"|.*/\.?git/config|/etc/(environment|profile|bash\.bashrc|gitconfig|profile\.d/.*)"
)
#: A line, with those that belong to it: the rest of a key, of a quoted value, or after a backslash.
_STATEMENT = re.compile(
    r"""(?x)(?=[\s\S])
    (?: .*-----BEGIN\ [A-Z ]*PRIVATE\ KEY [\s\S]*? (?:-----END\ |\Z)
      | [ \t]*(?:export\ )?\w+=(?:"(?:[^"\\]|\\[\s\S])*+"|'[^']*+')
    )? (?:.*\\\r?\n)*+ .*\n?"""
)
_SECTION = re.compile(r"""\s*\[[\w.-]+( ".*")?\]\s*$""")
_OPENS_BLOCK = re.compile(r"(^|[\s;)])(then|else|do|\{)\s*$")
_LONG_WORD = re.compile(r"[\w.-]{20,}")
#: Only so much of a file is searched.
SEARCHED = 1 << 20


def is_named_so(short: str) -> bool:
    """`short` is the path with ~ for the home folder."""
    return _BY_NAME.fullmatch(short) is not None


def goes_by_line(short: str) -> bool:
    return "/node_modules/" not in short and _BY_LINE.fullmatch(short) is not None


def split_lines(data: bytes) -> tuple[bytes, bytes]:
    """The lines of a settings file that hold no secret, and those that do."""
    plain, secret = bytearray(), bytearray()
    before, is_in_secret_section = "", False
    for text in _STATEMENT.findall(data.decode("latin-1")):
        is_secret = any(redact(part) != part for part in {text, *text.splitlines(keepends=True)})
        if _SECTION.match(text):
            is_in_secret_section = is_secret  # Without their heading, its keys would join the one above.
        if is_secret or is_in_secret_section:
            secret.extend(text.encode("latin-1"))
            text = ":\n" if _OPENS_BLOCK.search(before) else ""  # A shell refuses an empty block.
        plain.extend(text.encode("latin-1"))
        before = text if text.strip()[:1] not in ("", "#") else before
    return bytes(plain), bytes(secret)


def holds_one(short: str, data: bytes) -> bool:
    """A program's settings may hold no secret at all. A script may, if it is a mere local password."""
    text = data.decode("latin-1")
    if "\0" in text:
        return False
    if _LOGIN.fullmatch(short) and not short.startswith("/etc/"):
        return True
    if short.startswith("~/."):
        return redact(text) != text
    # Alone, a word is redacted only if its very shape is a token's.
    return "PRIVATE KEY-----" in text or any(redact(word) != word for word in set(_LONG_WORD.findall(text)))
