"""The App's key and variables, as people save and paste them."""

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

from benchwarden.errors import UserError
from benchwarden_app.config import Config


def pem_of(key):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


@pytest.fixture(scope="module")
def pem():
    return pem_of(rsa.generate_private_key(65537, 2048))


@pytest.fixture
def configure(tmp_path, pem):
    def configure(key=pem, encoding="utf-8", **variables):
        (file := tmp_path / "ma clé.pem").write_text(key, encoding=encoding, newline="\r\n")
        variables |= {"APP_ID": "7\r", "PRIVATE_KEY_FILE": str(file), "DATA": str(tmp_path)}
        return Config.from_environment({f"BENCHWARDEN_{k}": v for k, v in variables.items()})

    return configure


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_that_was_saved_on_windows_is_the_same(configure, pem, encoding):
    config = configure(encoding=encoding, OWNERS="@acme; lab,ours")
    assert (config.credentials.id, config.credentials.pem) == (7, pem)
    assert config.owners == ("acme", "lab", "ours")


def test_a_key_of_another_kind_is_refused(configure):
    with pytest.raises(UserError, match="not a private key of an App"):
        configure(pem_of(ed25519.Ed25519PrivateKey.generate()))


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [("WEBHOOK_SECRET", '"hunter2"', "has quotes"), ("URL", "https://[lab", "Give an address")],
)
def test_a_variable_that_was_pasted_wrongly_is_named(configure, name, value, said):
    with pytest.raises(UserError, match=f"BENCHWARDEN_{name} .*{said}") as refusal:
        configure(**{name: value})
    assert "hunter2" not in str(refusal.value)
