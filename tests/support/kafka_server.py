"""One Apache Kafka broker, with a plain listener and a SASL_SSL one."""

import base64
import secrets
import shutil
import signal
import subprocess
import uuid
from contextlib import closing
from pathlib import Path

from kafka import KafkaAdminClient

from tests.support.cache import installation
from tests.support.process import HOST, MissingProgramError, Server, find_program, free_port
from tests.support.waiting import wait_until

POM = Path(__file__).with_name("kafka_pom.xml")
STARTED = "Kafka Server started"
SETTINGS = """
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://{k.brokers},SASL_SSL://{k.secure_brokers},CONTROLLER://{k.controller}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
controller.quorum.bootstrap.servers={k.controller}
log.dirs={k.folder}/data
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
log.cleaner.dedupe.buffer.size=2097152
ssl.keystore.type=PEM
ssl.keystore.location={k.folder}/keystore.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_{k.username}="{k.password}";
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\
org.apache.kafka.common.security.scram.ScramLoginModule required;
"""


def jars():
    """The folder of the broker's jars, which Maven fetches once into the user's cache."""
    with installation("kafka", POM) as folder:
        cache = folder.parent
        if not folder.exists():
            maven = find_program("mvn", install="Debian's maven; it fetches Kafka's jars")
            pom, partial = shutil.copy(POM, cache / "pom.xml"), cache / "partial"
            fetch = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}", "-f", pom]
            done = subprocess.run([maven, "-q", "-B", *fetch], capture_output=True, text=True)
            if done.returncode:
                raise MissingProgramError(f"Maven could not fetch Kafka: {done.stdout[:300]}")
            partial.rename(folder)
    return folder


class Kafka(Server):
    """`secure_brokers` takes PLAIN and SCRAM-SHA-512 with `username` and `password`, and shows
    `certificate`, which is its own authority. A benchmark sets `full_speed`."""

    username = "school"

    def __init__(self, full_speed=False):
        java = find_program("java", install="Java 17 or later: Debian's default-jre-headless")
        quick_start = [] if full_speed else ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        self.java = [java, "-Xmx1g", *quick_start, "-Dlog4j2.level=INFO", "-cp", f"{jars()}/*"]
        self.openssl = find_program("openssl", install="Debian's openssl")
        super().__init__()
        self.brokers = f"{HOST}:{self.port}"
        self.secure_brokers = f"{HOST}:{free_port()}"
        self.controller = f"{HOST}:{free_port()}"
        self.password = secrets.token_hex(8)
        self.certificate = self.folder / "certificate.pem"
        self.starts = 0

    def prepare(self):
        self.run(
            *(self.openssl, "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"),
            *("-subj", "/CN=localhost", "-addext", f"subjectAltName=IP:{HOST},DNS:localhost"),
            *("-keyout", "keystore.pem", "-out", self.certificate),
        )
        with (self.folder / "keystore.pem").open("a") as keystore:
            keystore.write(self.certificate.read_text())
        (self.folder / "server.properties").write_text(SETTINGS.format(k=self))
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self.run(
            *(*self.java, "kafka.tools.StorageTool", "format", "--standalone"),
            *(f"--cluster-id={cluster}", "--config=server.properties"),
            f"--add-scram=SCRAM-SHA-512=[name={self.username},password={self.password}]",
        )

    def command(self):
        return [*self.java, "kafka.Kafka", "server.properties"]

    def start(self):
        self.starts += 1
        super().start()

    def ready(self):
        return self.log.count(STARTED) == self.starts

    def admin(self):
        """An admin client, for a `with` block."""
        return closing(KafkaAdminClient(bootstrap_servers=self.brokers))

    def delete(self, topic):
        with self.admin() as admin:
            admin.delete_topics([topic])
        first = self.folder / "data" / f"{topic}-0"
        wait_until(lambda: not first.exists(), what=f"topic {topic} to go")

    def topic(self, partitions=1, configs=None, name=None):
        """Make a new topic and return its name."""
        name = name or f"events-{uuid.uuid4().hex[:8]}"
        shape = {"num_partitions": partitions, "replication_factor": 1, "configs": configs or {}}
        with self.admin() as admin:
            admin.create_topics({name: shape})
        last = self.folder / "data" / f"{name}-{partitions - 1}"
        wait_until(last.exists, what=f"topic {name}")
        return name

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)  # its data is about to go, and an orderly stop takes seconds
        super().__exit__()
