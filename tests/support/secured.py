"""One real broker with the authorizer on, and a listener for each way to connect."""

import base64
import json
import time

from tonewire_worker.dev.broker import NodeSpec, free_port

PASSWORD = "pa55 w0rd-s3cret"
_JAAS = "org.apache.kafka.common.security"


def jwt(subject="admin", seconds=600):
    """An unsigned token, which Kafka's own validator for testing takes."""
    now = int(time.time())
    parts = [{"alg": "none"}, {"sub": subject, "iat": now - 5, "exp": now + seconds}]
    return "".join(base64.urlsafe_b64encode(json.dumps(p).encode()).decode().rstrip("=") + "." for p in parts)


def secured_node(certificates):
    """`admin` and the client's certificate may do anything. `tonewire` and `guest` begin with no rights."""
    plain = f'{_JAAS}.plain.PlainLoginModule required user_admin="{PASSWORD}" user_guest="{PASSWORD}";'
    scram = f"{_JAAS}.scram.ScramLoginModule required;"
    oauth = f'{_JAAS}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";'
    logins = {"plain": plain, "scram-sha-256": scram, "scram-sha-512": scram, "oauthbearer": oauth}
    users = [("256", "admin"), ("512", "admin"), ("512", "tonewire")]
    return NodeSpec(
        # The CLIENT listener sends its clients to a port where nothing listens.
        advertised_port=free_port(),
        listeners={"SECURE": "SASL_SSL", "LOGIN": "SASL_PLAINTEXT", "TLS": "SSL", "MUTUAL": "SSL"},
        format_arguments=[f'--add-scram=SCRAM-SHA-{n}=[name={u},password="{PASSWORD}"]' for n, u in users],
        properties={
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:admin;User:CN=client",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": certificates.server.both,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": certificates.ca.cert,
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.secure.sasl.enabled.mechanisms": ",".join(logins).upper(),
            **{f"listener.name.secure.{name}.sasl.jaas.config": line for name, line in logins.items()},
            "listener.name.secure.oauthbearer.connections.max.reauth.ms": 600_000,
            "listener.name.login.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.login.plain.sasl.jaas.config": plain,
        },
    )
