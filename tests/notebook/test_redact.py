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
        ("docker login -u me -p {} registry.example", "opensesame"),
        ("helm registry login r.example -u me -p '{}'", "open sesame"),
        ("echo {} | docker login -u me --password-stdin", "opensesame"),
        ("printf '%s' \"{}\" | gh auth login --with-token", "opensesame"),
        ("aws configure set aws_secret_access_key {}", "open/sesame+x"),
        ("npm config set //r.example/:_authToken {}", "opensesame"),
        ("gh secret set DEPLOY --body {}", "opensesame"),
        ("redis-cli -h db -a {} ping", "opensesame"),
        ("redis-server --requirepass {}", "opensesame"),
        ("openssl rsa -passin pass:{} -in k", "opensesame"),
        ("psql -c \"ALTER USER a PASSWORD '{}'\"", "opensesame"),
        ("export DB_PASSWORD_PROD={}", "opensesame"),
        ("A=1 GITHUB_PAT='{}' make", "opensesame"),
        ("TOKEN_GITLAB: {}", "open5esame"),
        ("socat - PROXY:h:%h:%p,proxyauth=me:{},x=1", "opensesame"),
        ("app:{}@tcp(db:3306)/shop", "opensesame"),
        ("tool --password={}", "y"),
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
        "docker login -p $PASSWORD; docker run -p 80:80 web",
        "docker run --name login -p 8080:80 web",
        "The login page needs mkdir -p build",
        "TOKEN_URL=https://example.org TOKEN_BUDGET=5000 AUTH_BACKEND=ldap",
        "Set API_KEY_PROD: ask the admin",
        "aws configure set region eu-west-1",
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


@pytest.mark.parametrize(
    "name",
    [
        "DB_PASS_STAGING",
        "PGPASSWORD",
        "STRIPE_KEY_LIVE_2",
        "dbPasswordProd",
        "ADMIN_PW",
        "HASH_SALT",
        "SECRET_KEY_BASE",
    ],
)
def test_a_secrets_word_may_stand_anywhere_in_its_name(name):
    assert looks_secret(name, "opensesame")


@pytest.mark.parametrize(
    "name",
    [
        "TOKENIZERS_PARALLELISM",
        "PASSWORD_MIN_LENGTH",
        "SECRET_NAME",
        "AUTH_FLOW",
        "COMPAT",
        "KEYBOARD",
        "TOKEN_FILE",
    ],
)
def test_settings_about_secrets_are_none(name):
    assert not looks_secret(name, "plain")


def test_a_quoted_argument_is_masked_whole():
    assert redact("redis-cli -a 'open sesame' 'a b'") == "redis-cli -a '[redacted]' 'a b'"
