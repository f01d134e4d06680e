"""Keys and certificates as people paste them."""

import re
import ssl
from typing import Annotated

from pydantic import AfterValidator, Field

_BLOCK = re.compile(r"(-----BEGIN [A-Z ]+-----)([^-]+)(-----END [A-Z ]+-----)")


def with_line_breaks(text: str) -> str:
    """Puts back those that a one-line field or a shell took out."""

    def block(found: re.Match[str]) -> str:
        return "\n".join([found[1], *re.findall(".{1,64}", re.sub(r"\s|\\n", "", found[2])), found[3], ""])

    return _BLOCK.sub(block, text.strip())


def tls_context(certificate: str | None) -> ssl.SSLContext:
    """Checks the server's name, and its certificate against this one or else the system's authorities."""
    context = ssl.create_default_context(cadata=with_line_breaks(certificate) if certificate else None)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The server's own certificate will do too.
    return context


def _readable(certificate: str) -> str:
    try:
        tls_context(certificate)
    except (ssl.SSLError, ValueError, TypeError):
        raise ValueError("This is no certificate. It starts with -----BEGIN CERTIFICATE-----.") from None
    if "PRIVATE KEY" in certificate:
        raise ValueError("This holds a private key too. Give the certificate alone.")
    return certificate


Certificate = Annotated[
    Annotated[str, Field(max_length=300_000), AfterValidator(_readable)] | None,
    Field(
        title="Trusted certificate",
        description="For a server with a self-signed or company certificate: that one, or its authority's, as PEM.",
        json_schema_extra={"multiline": True, "advanced": True},
    ),
]
