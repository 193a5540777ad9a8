"""Reads what an RFC 3161 time-stamping authority has signed, and the certificates that vouch for it."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

from cryptography import x509
from rfc3161_client import PKIStatus, VerificationError, VerifierBuilder, decode_timestamp_response

Certificates = Sequence[x509.Certificate]

_SHA256 = "2.16.840.1.101.3.4.2.1"


class Token:
    """An authority's word that some data existed at a time. Only `chains_to` shows that it is genuine."""

    def __init__(self, response: bytes) -> None:
        """Raises ValueError unless it is a TimeStampResp in DER that grants a stamp."""
        try:
            self._response = decode_timestamp_response(response)
        except ValueError:
            raise ValueError("it is no RFC 3161 response") from None
        if self._response.status != PKIStatus.GRANTED:
            words = " ".join(self._response.status_string)[:200]
            raise ValueError(f"it grants no stamp (status {self._response.status}: {words!a})")
        content = self._response.tst_info
        self.time: datetime = content.gen_time
        self.nonce: int | None = content.nonce
        self.authority = self._signer()
        self._imprint = content.message_imprint.hash_algorithm.dotted_string, content.message_imprint.message

    def is_of(self, data: bytes) -> bool:
        return self._imprint == (_SHA256, hashlib.sha256(data).digest())

    def chains_to(self, trusted: Certificates) -> bool:
        """The certificates must have been valid at the stamp's time, and need not be so today."""
        # Of two roots with one name, OpenSSL may try only the wrong one. So each is also tried alone.
        alone = ([each] for each in trusted) if len(trusted) > 1 else ()
        return any(map(self._verifies_with, (trusted, *alone)))

    def _verifies_with(self, trusted: Certificates) -> bool:
        try:
            return VerifierBuilder(roots=list(trusted)).build().verify(self._response, self._imprint[1])
        except (VerificationError, ValueError, KeyError, x509.InvalidVersion, x509.DuplicateExtension):
            return False

    def _signer(self) -> str:
        signed = self._response.signed_data
        try:
            signers = {(each.issuer, each.serial_number) for each in signed.signer_infos}
            for certificate in map(x509.load_der_x509_certificate, signed.certificates):
                if (certificate.issuer, certificate.serial_number) in signers:
                    return certificate.subject.rfc4514_string()
        except (ValueError, TypeError, KeyError, x509.InvalidVersion):
            pass
        raise ValueError("it lacks its signer's certificate")


def read_certificates(content: bytes) -> tuple[x509.Certificate, ...]:
    """Any number in PEM, or one in DER. Raises ValueError."""
    # Windows may save text as UTF-16, which puts a zero byte beside each ASCII one.
    text = content.replace(b"\0", b"")
    try:
        if b"-----BEGIN" in text:
            return tuple(x509.load_pem_x509_certificates(text))
        return (x509.load_der_x509_certificate(content),)
    except (ValueError, x509.InvalidVersion):
        raise ValueError("expected certificates in PEM, or one in DER") from None
