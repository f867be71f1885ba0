"""How to reach the Kafka topic."""

from pathlib import Path
from typing import Any, Literal

from pydantic import SecretStr

from trustcast.course.options import Strict
from trustcast.errors import InputError


class KafkaOptions(Strict):
    brokers: str | None = None  # host:port, several separated by commas
    topic: str = "trustcast-events"
    group: str = "trustcast"
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: str | None = None
    password: SecretStr | None = None
    ssl_ca: Path | None = None
    ssl_certificate: Path | None = None
    ssl_key: Path | None = None
    session_timeout_seconds: float = 30

    def require(self) -> None:
        if not self.brokers:
            raise InputError("Kafka is not set: give kafka.brokers or TRUSTCAST_KAFKA__BROKERS")

    def client(self) -> dict[str, Any]:
        """The arguments that every kafka-python client takes."""
        files = {
            "ssl_cafile": self.ssl_ca,
            "ssl_certfile": self.ssl_certificate,
            "ssl_keyfile": self.ssl_key,
        }
        arguments: dict[str, Any] = {
            "bootstrap_servers": [broker.strip() for broker in (self.brokers or "").split(",")],
            "client_id": "trustcast",
            "security_protocol": self.security_protocol,
            "bootstrap_timeout_ms": 10_000,
            **{name: str(path) for name, path in files.items() if path},
        }
        if self.security_protocol.startswith("SASL"):
            arguments["sasl_mechanism"] = self.sasl_mechanism
            arguments["sasl_plain_username"] = self.username
            arguments["sasl_plain_password"] = self.password and self.password.get_secret_value()
        return arguments
