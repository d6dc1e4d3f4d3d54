"""Certificates. A browser gives its microphone only to a secure page, unless the page is on its own machine."""

import ipaddress
import socket
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

import ifaddr
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rtinv.errors import RtinvError
from rtinv.files import require_file
from rtinv.outputs.keys import kept_secret, keys_folder

_FILE = "certificate.pem"
_LIFE, _RENEWAL = timedelta(days=365), timedelta(days=30)


def lan_address() -> str:
    """This machine's first address that others on its network can reach."""
    found = (ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips if isinstance(ip.ip, str))
    for address in map(ipaddress.ip_address, found):
        if not address.is_loopback and not address.is_link_local:
            return str(address)
    raise RtinvError("this machine is on no network; connect it, or name its address with --host")


def own_certificate(host: str) -> Path:
    """A self-signed certificate with its key. It is kept, so that each browser needs to accept it only once."""
    name = _general_name(host)

    def serves(pem: bytes) -> bool:
        try:
            certificate = x509.load_pem_x509_certificate(pem)
        except ValueError:
            return False
        return (
            name in _alternative_names(certificate) and certificate.not_valid_after_utc > datetime.now(UTC) + _RENEWAL
        )

    kept_secret(_FILE, lambda: _self_signed(name), serves)
    return keys_folder() / _FILE


def server_context(certificate: Path, private_key: Path | None) -> ssl.SSLContext:
    for path in filter(None, (certificate, private_key)):
        require_file(path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, private_key, password="")
    except ssl.SSLError as error:
        remedy = "both are PEM, and the key has no password and is in that file or named by --cert-key"
        raise RtinvError(f"{certificate} is not a certificate with its private key; {remedy}") from error
    return context


def names_in(path: Path) -> list[str]:
    return [name.value.lower() for name in _alternative_names(_read(path)) if isinstance(name, x509.DNSName)]


def fingerprint(path: Path) -> str:
    return _read(path).fingerprint(hashes.SHA256()).hex()


def _read(path: Path) -> x509.Certificate:
    return x509.load_pem_x509_certificate(path.read_bytes())


def _alternative_names(certificate: x509.Certificate) -> list[x509.GeneralName]:
    values = (extension.value for extension in certificate.extensions)
    return [name for value in values if isinstance(value, x509.SubjectAlternativeName) for name in value]


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _self_signed(name: x509.GeneralName) -> bytes:
    key, today = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"rtinv on {socket.gethostname()[:40]}")])
    names = dict.fromkeys([name, _general_name("localhost"), _general_name("127.0.0.1")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(today - timedelta(days=1))
        .not_valid_after(today + _LIFE)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(
            x509.BasicConstraints(ca=False, path_length=None), critical=True
        )  # it can vouch for no other site
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + private
