"""The settings of a secured cluster, which mean the same on both clients, and how any secret is read.

A secret comes from a variable or a file. A file is read at each use, so that it can be rotated.
"""

from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from tonewire_worker.config.options import ENV_PREFIX, CommandSettings, Flag, Pairs, Section
from tonewire_worker.config.web import checked_url
from tonewire_worker.errors import Misconfigured

SecurityProtocol = Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"]

_Capitals = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)


def is_given(settings: CommandSettings, name: str) -> bool:
    """Whether the secret `name` was given, itself or as a file."""
    return getattr(settings, name) is not None or getattr(settings, f"{name}_file") is not None


def ways_to_give(name: str) -> str:
    """
    >>> ways_to_give("sasl_password")
    'TONEWIRE_SASL_PASSWORD or --sasl-password-file'
    """
    return f"{ENV_PREFIX}{name.upper()} or --{name.replace('_', '-')}-file"


def read_secret(settings: CommandSettings, name: str) -> str | None:
    """The setting `name`, or what is in the file `name_file`, without the line break that an editor adds."""
    secret: SecretStr | None = getattr(settings, name)
    path: Path | None = getattr(settings, f"{name}_file")
    if path is None:
        return None if secret is None else secret.get_secret_value()
    if secret is not None:
        raise Misconfigured(f"give {ways_to_give(name)}, not both.")
    # The path is not repeated: it may be the secret itself, given to the wrong setting.
    flag = f"--{name.replace('_', '-')}-file"
    try:
        text = path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise Misconfigured(f"cannot read the {flag}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Misconfigured(f"the {flag} is not UTF-8 text.") from None
    if not text:
        raise Misconfigured(f"the {flag} is empty.")
    return text


class TlsSettings(CommandSettings):
    """Whom to trust, and this client's own certificate."""

    section = Section.TLS

    ssl_ca_file: Path | None = None
    """The authorities to trust for the brokers, as PEM. Default: the system's."""

    ssl_cert_file: Path | None = None
    """This client's certificate, as PEM, for mutual TLS."""

    ssl_key_file: Path | None = None
    """Its private key, as PEM, unless the certificate's file holds it."""

    ssl_key_password: SecretStr | None = None
    """The key's password, if it is encrypted."""

    ssl_key_password_file: Path | None = None
    """A file that holds the key's password."""


class OAuthSettings(CommandSettings):
    """Where the tokens for OAUTHBEARER come from."""

    section = Section.OAUTH

    oauth_token: SecretStr | None = None
    """A ready token, for OAUTHBEARER."""

    oauth_token_file: Path | None = None
    """A file that holds a token, and that something else keeps fresh."""

    oauth_token_url: Annotated[str, AfterValidator(checked_url), Flag("URL")] | None = None
    """Where to get tokens, with the client credentials grant."""

    oauth_client_id: str | None = None
    """The client's id there."""

    oauth_client_secret: SecretStr | None = None
    """The client's secret there."""

    oauth_client_secret_file: Path | None = None
    """A file that holds the client's secret."""

    oauth_scope: str | None = None
    """The scope to ask for."""

    oauth_ca_file: Path | None = None
    """The authorities to trust for --oauth-token-url, as PEM. Default: the system's."""

    oauth_extensions: Annotated[Pairs, Flag("KEY=VALUE")] = Field(default_factory=dict)
    """SASL extensions to send with the token, such as logicalCluster=lkc-1."""


class SecuritySettings(OAuthSettings, TlsSettings):
    """How to log in. It also checks that all the security settings fit together."""

    section = Section.LOGIN

    security_protocol: Annotated[SecurityProtocol, _Capitals] | None = None
    """Default: SASL_SSL with a login, SSL with only certificates, and otherwise PLAINTEXT."""

    sasl_mechanism: Annotated[Mechanism, _Capitals] | None = None
    """How to log in. AWS_MSK_IAM uses the usual AWS credentials, and needs the `aws` extra."""

    sasl_username: Annotated[str | None, Flag("NAME")] = None
    """The user name or API key, for PLAIN and SCRAM."""

    sasl_password: SecretStr | None = None
    """The password or API secret, for PLAIN and SCRAM."""

    sasl_password_file: Path | None = None
    """A file that holds that password."""

    aws_region: Annotated[str, Field(pattern=r"^[a-z0-9-]+$"), Flag("REGION")] | None = None
    """For AWS_MSK_IAM, a region such as eu-west-1. Default: the one in the brokers' host names."""

    @property
    def wire_mechanism(self) -> str | None:
        """The mechanism that the broker is told. MSK takes its signed tokens through OAUTHBEARER."""
        return "OAUTHBEARER" if self.sasl_mechanism == "AWS_MSK_IAM" else self.sasl_mechanism

    @property
    def protocol(self) -> SecurityProtocol:
        if self.security_protocol:
            return self.security_protocol
        return "SASL_SSL" if self._given("sasl_", "oauth_") else "SSL" if self._given("ssl_") else "PLAINTEXT"

    @property
    def uses_tls(self) -> bool:
        return self.protocol.endswith("SSL")

    @property
    def uses_sasl(self) -> bool:
        return self.protocol.startswith("SASL")

    def _given(self, *prefixes: str) -> list[str]:
        return [
            name
            for name in SecuritySettings.model_fields
            if name.startswith(prefixes) and getattr(self, name)
        ]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        """A setting that would be ignored is refused: whoever gave it believes that it protects them."""
        if not self.uses_tls:
            self._refuse(self._given("ssl_"), f"--security-protocol {self.protocol}")
        if not self.ssl_cert_file and self._given("ssl_key"):
            raise ValueError("a private key needs its certificate. Give --ssl-cert-file.")
        if self.aws_region and self.sasl_mechanism != "AWS_MSK_IAM":
            raise ValueError("--aws-region is for --sasl-mechanism AWS_MSK_IAM.")
        if not self.uses_sasl:
            self._refuse(self._given("sasl_", "oauth_"), f"--security-protocol {self.protocol}")
        elif self.sasl_mechanism is None:
            raise ValueError(f"a login needs --sasl-mechanism: one of {', '.join(get_args(Mechanism))}.")
        elif self.sasl_mechanism == "AWS_MSK_IAM":
            self._refuse(
                self._given("sasl_username", "sasl_password", "oauth_"), "--sasl-mechanism AWS_MSK_IAM"
            )
        elif self.sasl_mechanism == "OAUTHBEARER":
            self._refuse(self._given("sasl_username", "sasl_password"), "--sasl-mechanism OAUTHBEARER")
            self._require_one_source_of_tokens()
        else:
            self._refuse(self._given("oauth_"), f"--sasl-mechanism {self.sasl_mechanism}")
            if not self.sasl_username or not is_given(self, "sasl_password"):
                raise ValueError(
                    f"{self.sasl_mechanism} needs --sasl-username, and {ways_to_give('sasl_password')}."
                )
        return self

    def _require_one_source_of_tokens(self) -> None:
        if is_given(self, "oauth_token") == bool(self.oauth_token_url):
            raise ValueError(f"OAUTHBEARER needs one of --oauth-token-url, {ways_to_give('oauth_token')}.")
        if self.oauth_token_url and not (self.oauth_client_id and is_given(self, "oauth_client_secret")):
            raise ValueError(
                f"--oauth-token-url needs --oauth-client-id, and {ways_to_give('oauth_client_secret')}."
            )

    @staticmethod
    def _refuse(names: list[str], beside: str) -> None:
        if names:
            raise ValueError(f"the setting {names[0]} has no effect with {beside}. Change one of the two.")
