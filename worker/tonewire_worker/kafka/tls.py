"""The TLS settings, as a context for Python's own sockets."""

import ssl

from tonewire_worker.config.security import SecuritySettings, read_secret, ways_to_give
from tonewire_worker.config.web import trusting
from tonewire_worker.errors import Misconfigured


def tls_context(settings: SecuritySettings) -> ssl.SSLContext:
    context = trusting(settings.ssl_ca_file, "--ssl-ca-file")
    if settings.ssl_cert_file is None:
        return context
    encrypted = False

    def password() -> str:
        # Without this function, OpenSSL would ask on the terminal.
        nonlocal encrypted
        encrypted = True
        return read_secret(settings, "ssl_key_password") or ""

    try:
        context.load_cert_chain(settings.ssl_cert_file, settings.ssl_key_file, password)
    except ssl.SSLError as error:
        if error.reason == "KEY_VALUES_MISMATCH":
            problem = "the --ssl-key-file does not belong to the --ssl-cert-file"
        elif encrypted:
            problem = f"the private key needs its right password, in {ways_to_give('ssl_key_password')}"
        else:
            problem = "--ssl-cert-file and --ssl-key-file must hold a certificate and its private key, as PEM"
        raise Misconfigured(f"{problem}.") from None
    except OSError as error:
        raise Misconfigured(
            f"cannot read the --ssl-cert-file or the --ssl-key-file: {error.strerror}."
        ) from None
    return context
