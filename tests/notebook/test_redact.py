import pytest

from relight.state.redact import looks_secret, redact

RANDOM = "qW3eR5tY7uI9oP1aS2dF4gH6jK8lZ0xC"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("postgres://app:{}@db/shop", "hunter2x"),
        ("export DB_PASSWORD={}", "swordfish"),
        ('{{"api_key": "{}"}}', "abc def"),
        ("Local database, root password {}.", "Tulips2031"),
        ("**Password:** {}", "Tr0ub4dor"),
        ("curl -H 'Authorization: Bearer {}'", RANDOM),
        ("deploy --token {} --fast", "abcdefgh"),
        ("mysql -u root -p{} shop", "hunter2x"),
        ("- **API Key iOS:** `{}`", "appl_" + "zXcVbNmAsDfGhJkLqWeRtYuIoPa"),
        ("the key is {}", "sk-" + RANDOM),
        ("use {} for CI", "ghp_" + RANDOM),
        ("id {}", "AKIA" + "A1" * 8),
        ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", RANDOM),
    ],
)
def test_secrets_are_masked(text, secret):
    masked = redact(text.format(secret))
    assert secret not in masked and "[redacted]" in masked
    assert redact(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "The token is refreshed hourly",
        "Reset the password: ask the admin first",
        "API_KEY=$API_KEY",
        "Hash each password argon2id-style",
        "max_tokens: 4096",
        "Tests pass: 120 of 120",
        "the key `UserAccountSettingsViewModelFactory` is cached",
        "key commit 9d754f6a1b2c3d4e5f60718293a4b5c6d7e8f901",
        "see https://example.org:8443/a@b",
    ],
)
def test_talk_of_secrets_is_left_alone(text):
    assert redact(text) == text


def test_variables_are_judged_by_name_and_by_value():
    assert looks_secret("STRIPE_KEY", "x") and looks_secret("DATABASE_URL", "postgres://a:hunter2@db")
    assert not looks_secret("PORT", "8000") and not looks_secret("USE_TOKEN", "true")
    assert not looks_secret("MAX_TOKENS", "4096") and not looks_secret("cache_max_keys", "100")
    assert looks_secret("API_TOKENS", "a1,b2") and looks_secret("DB_PASSWORD", "123456")
