import base64
import io
import json
import shlex
from urllib.parse import quote

import pytest

from benchwarden.errors import PlatformError
from benchwarden.execution.worker.disk import tail
from benchwarden.execution.worker.secrets import Secrets, without_logins
from benchwarden.execution.worker.variables import Variables


def passed_on(**env):
    return Secrets(env, private=env)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("LAB_API_TOKEN", "MADEUP-1234567890"),
        ("DB_PASSWORD", "sunshine"),
        ("DB_PASS", "abc1"),
        ("SAFE_PIN", "483920"),
        ("LICENCE", "12345678901234567890"),
        ("LICENCE", "1234-5678-9012-3456"),
        ("LAB_LOGIN", "correct-horse-battery"),
        ("AWS_SECRET_ACCESS_KEY", "/madeUp7MDENG/bPxRfiCY+x"),
        ("SLACK_HOOK", "https://hooks.example.org/services/T000/B000/madeup"),
        ("PASSWORD", "pässwörd"),
    ],
)
def test_a_secret_is_masked_by_its_variables_name(name, value):
    assert passed_on(**{name: value}).mask(f"403: {value}.") == f"403: ***{name}***."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MODE", "2"),
        ("MODE", "production"),
        ("PLATFORM", "Reference"),
        ("FUNCTIONAL", "B3LYP"),
        ("TIMESTEP", "2.000000e-3"),
        ("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5"),
        ("MAX_TOKENS", "100000"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("USE_TOKEN", "true"),
        ("SORT_KEY", "energy"),
        ("BASIS_DIR", "/usr/share/basis-sets"),
        ("TOKEN_FILE", "/etc/lab/token"),
        ("I_MPI_PIN", "enable"),
        ("I_MPI_PIN_DOMAIN", "core"),
        ("I_MPI_PIN_PROCESSOR_LIST", "0,1,2,3"),
        ("LOW_PASS", "0.25"),
        ("PW_CUTOFF", "40.0"),
        ("TOKEN_DROPOUT", "1e-3"),
        ("REFERENCE", "-76.02676109559437"),
        ("SORT_KEY", "total_energy"),
        ("INPUT", "data/water.xyz"),
    ],
)
def test_a_plain_setting_is_left_alone(name, value):
    assert passed_on(**{name: value}).mask(f"x = {value}") == f"x = {value}"


def test_a_value_that_the_repository_sets_is_masked_only_by_its_name():
    secrets = Secrets({"BASIS": "def2-TZVPP", "DB_TOKEN": "MADEUP-99"})
    assert secrets.mask("def2-TZVPP MADEUP-99") == "def2-TZVPP ***DB_TOKEN***"


@pytest.mark.parametrize(
    ("url", "secret"),
    [
        ("https://user:MADEUP@index.example.org/simple", "MADEUP"),
        ("https://user:MADE%2FUP@index.example.org/simple", "MADE/UP"),
        ("http://user:MADE@U/P@proxy.example.org:3128", "MADE@U/P"),
        ("user:MADEUP@proxy.example.org:3128", "MADEUP"),
        ("https://MADEUP_t0ken@example.org/simple", "MADEUP_t0ken"),
        ("https://MADEUP_t0ken:x-oauth-basic@example.org", "MADEUP_t0ken"),
        ("https://a.example.org/simple https://u:MADEUP@b.example.org", "MADEUP"),
        ("https://u:MADEUP@a.example.org/simple,https://v:other@b.example.org", "MADEUP"),
    ],
)
def test_a_login_in_a_url_is_masked_or_taken_out(url, secret):
    assert "MADE" not in Secrets({"PIP_INDEX_URL": url}).mask(f"{url} refused {secret}")
    assert "MADE" not in without_logins(url)
    assert without_logins(url).count("example.org") == url.count("example.org")


@pytest.mark.parametrize("path", ["t/ab-MADEUP-12/get", "MADEUP0123456789xyz/", "?token=MADEUP-1"])
def test_a_token_in_a_urls_path_is_masked(path):
    url = f"https://example.org/{path}"
    assert "MADEUP" not in Secrets({"CONDA_CHANNELS": url}).mask(url)


@pytest.mark.parametrize(
    "value",
    [
        "ssh://git@example.org/lab/code.git",
        "git+https://example.org:8443/lab/code@v1",
        "27000@one.example.org:27000@two.example.org",
        "/opt/homebrew/opt/python@3.12/bin:/usr/bin",
        "bin:/opt/homebrew/opt/python@3.12/bin",
    ],
)
def test_an_at_sign_without_a_password_stays(value):
    assert without_logins(value) == value
    assert Secrets({"PLACE": value}).mask(value) == value


def test_the_forms_that_programs_print_are_masked():
    token, login = 'MADE "UP" +/=', "user:MADEUP-proxy"
    secrets = Secrets({"API_TOKEN": token, "HTTPS_PROXY": f"http://{login}@proxy.example.org"})
    basic = base64.b64encode(login.encode()).decode()

    for form in (json.dumps(token), quote(token, safe=""), f"Authorization: Basic {basic}"):
        masked = secrets.mask(form)
        assert "MADE" not in masked
        assert basic not in masked


@pytest.mark.parametrize("show", [quote, repr, shlex.quote, lambda t: t.replace("/", "\\/")])
def test_an_escaped_secret_is_masked(show):
    for token in ("MADEUP/1+2", "MADEUP'1\"2"):
        assert "MADEUP" not in Secrets({"API_TOKEN": token}).mask(show(token))


@pytest.mark.parametrize("user", ["a", "me", "you"])
def test_a_token_is_masked_in_base64_after_any_user_name(user):
    header = base64.b64encode(f"{user}:MADEUP-1234567890\n".encode()).decode()
    before, _, after = Secrets({"API_TOKEN": "MADEUP-1234567890"}).mask(header).split("***")

    shown = base64.b64decode(before) + base64.b64decode(after)
    assert len(shown.removeprefix(f"{user}:".encode()).strip()) <= 4


@pytest.mark.parametrize(
    ("before", "password"),
    [("\x1b[31m", "madeup"), ("\x1b[1m", "483920"), ("\\n", "madeup"), ("mysql -p", "sunshine")],
)
def test_a_short_password_is_masked_right_after_a_code(before, password):
    assert Secrets({"DB_PASS": password}).mask(before + password) == f"{before}***DB_PASS***"


def test_each_line_of_a_key_is_masked():
    key = "-----BEGIN KEY-----\nMADEUPline1+abc\nMADEUPline2+def\n-----END KEY-----"
    assert "MADEUP" not in passed_on(SIGNING=key).mask(key.replace("\n", " "))


def test_a_short_password_does_not_damage_names_and_numbers():
    secrets = Secrets({"DB_PASSWORD": "test", "PIN": "123456"})
    table = "test_loss,tests\n0.123456,123456.5\n"
    assert secrets.mask(table) == table


def test_no_part_of_a_secret_survives_the_cut_of_a_long_log():
    secrets = Secrets({"API_TOKEN": "Q" * 40})
    for padding in range(3900, 4100):
        assert "Q" not in tail(io.BytesIO(b"." * 99 + b"Q" * 40 + b"." * padding), secrets)


def test_a_copy_keeps_its_length_and_the_original_its_content(tmp_path):
    (file := tmp_path / "a.bin").write_bytes(b"\0\xffMADEUP-1234\0rest")
    Secrets({"API_TOKEN": "MADEUP-1234"}).copy_masked(file, tmp_path / "kept" / "a.bin")

    assert (tmp_path / "kept" / "a.bin").read_bytes() == b"\0\xff***********\0rest"
    assert b"MADEUP" in file.read_bytes()


def test_only_a_secret_that_the_command_gets_is_restored():
    secrets = Secrets({"API_TOKEN": "MADEUP 1"}, others=[("HTTP_PROXY", "http://u:MADEUP-2@h")])
    command = secrets.mask("get MADEUP%201 u:MADEUP-2")

    assert secrets.unmask(command) == "get MADEUP%201 ***HTTP_PROXY***"


def test_a_failing_setup_shows_no_secret_that_it_loaded(tmp_path):
    (file := tmp_path / "secrets").write_text("export DB_TOKEN=MADEUP-loaded")
    setup = f"export LICENCE=MADEUP-typed; source {file}; echo $LICENCE $DB_TOKEN; exit 3"

    with pytest.raises(PlatformError) as failure:
        Variables.allowed({}, setup).resolve()
    assert str(failure.value).endswith("exit code 3: ***LICENCE*** ***DB_TOKEN***")


def test_a_key_that_a_setup_loads_is_masked_and_a_version_is_not(tmp_path):
    key, version = "0a1b2c3d-0000-4000-8000-0123456789ab", "2023.3-foss-2023a-CUDA-12.1.1"
    (file := tmp_path / "site.sh").write_text(f"export WLSACCESSID={key} EBVERSIONGMX={version}")
    variables = Variables.allowed({}, f"source {file}")

    masked = variables.secrets(variables.resolve()).mask(f"{key} {version}")
    assert masked == f"***WLSACCESSID*** {version}"


def test_an_untrusted_run_gets_a_password_only_through_env(monkeypatch):
    for name in ("PIP_INDEX_URL", "JULIA_PKG_SERVER", "HTTPS_PROXY"):
        monkeypatch.setenv(name, "https://user:MADEUP@example.org")
    setup = "export MIRROR=https://user:MADEUP@example.org"
    variables = Variables.allowed({"HTTPS_PROXY": None}, setup, trusted=False)

    env = variables.downloads() | variables.resolve()
    assert [name for name, value in env.items() if "MADEUP" in value] == ["HTTPS_PROXY"]
    assert env["PIP_INDEX_URL"] == env["MIRROR"] == "https://example.org"
