"""A real SMTP server on loopback."""

import email.policy
import ipaddress
import ssl
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.ports import reserved_port

HOST = "127.0.0.1"
SENDER = "tests@example.org"


class Mailbox:
    def __init__(self):
        self.messages = []
        self.refusals = {}
        """What the server answers instead of taking a recipient."""
        self._controller = None
        self._cleanup = ExitStack()
        self.port = self._cleanup.enter_context(reserved_port())

    @property
    def env(self):
        url = f"smtp://{HOST}:{self.port}"
        return {"BENCHWARDEN_SMTP_URL": url, "BENCHWARDEN_MAIL_FROM": SENDER}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        with self._cleanup:
            self.stop()

    def start(self, **options):
        self._controller = Controller(
            self, HOST, self.port, server_hostname="localhost", ready_timeout=60, **options
        )
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        assert envelope.rcpt_tos == [message["To"]]
        self.messages.append(message)
        return "250 OK"


def only(user, password):
    """An authenticator that accepts only this login."""
    known = (user.encode(), password.encode())
    return lambda *given: AuthResult(success=tuple(given[-1]) == known, handled=False)


def certified(file):
    """A server's TLS context. Its certificate goes to `file`, for a client to trust."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=loopback")
    valid = now - timedelta(days=1), now + timedelta(days=1)
    addresses = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid)
    certificate = builder.add_extension(addresses, critical=False).sign(key, hashes.SHA256())
    pem, unlocked = serialization.Encoding.PEM, serialization.NoEncryption()
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, unlocked)
    file.write_bytes(certificate.public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context
