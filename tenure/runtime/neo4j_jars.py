"""Neo4j Community's jars, fetched by Maven from the artifacts that Neo4j publishes."""

import re
import shutil
import ssl
import sys
import warnings
from contextlib import suppress
from pathlib import Path

from tenure.errors import SetupError
from tenure.runtime import children, conda_forge
from tenure.runtime.downloads import Download
from tenure.runtime.java import Java
from tenure.runtime.progress import Progress

NEO4J_VERSION = "2026.08.1"

_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.7.0:copy-dependencies"
_POM = f"""\
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tenure</groupId>
  <artifactId>neo4j-jars</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId>
      <artifactId>neo4j</artifactId>
      <version>{NEO4J_VERSION}</version>
    </dependency>
  </dependencies>
</project>
"""
# The store holds only public certificates, but Java reads none from a store without a password.
_TRUST_STORE_PASSWORD = "changeit"


def jars_download(cache: Path) -> Download:
    return Download(f"Neo4j Community {NEO4J_VERSION}", cache / f"neo4j-{NEO4J_VERSION}")


def ensure_jars(cache: Path, java: Java, progress: Progress) -> Path:
    """The folder that holds the jars."""
    download = jars_download(cache)
    if download.is_ready():
        return download.folder
    maven = _installed_maven(java) or _fetched_maven(cache, progress)

    def fetch(staged: Path) -> None:
        project = staged.parent
        (project / "pom.xml").write_text(_POM, encoding="utf-8")
        environment = java.environment()
        # Maven splits MAVEN_OPTS at spaces, so paths in it are relative. The user's come last, and win.
        environment["MAVEN_OPTS"] = f"{_trust_options(project)} {environment.get('MAVEN_OPTS', '')}"
        command: children.Command = [
            maven,
            "--batch-mode",
            "--strict-checksums",
            "--update-snapshots",  # Or Maven would remember an earlier failure for a day.
            f"-Dmaven.repo.local={download.workspace / 'repository'}",
            f"-DoutputDirectory={staged}",
            "-DincludeScope=runtime",
            _GOAL,
        ]
        log = project / "maven.log"
        if not children.run(command, cwd=project, env=environment, log=log, progress=progress):
            lines = children.log_lines(log)
            errors = [line.removeprefix("[ERROR]").strip() for line in lines if line.startswith("[ERROR]")]
            cause = " ".join(errors[:3] or lines[-3:]).partition(" -> [Help")[0]
            raise SetupError(
                f"Maven could not fetch {download.name}: {cause[:900]} (see {log}). Check the network and "
                "try again: the download resumes. Maven reads proxies and mirrors from ~/.m2/settings.xml, "
                "and trusts the certificates in SSL_CERT_FILE. Or set TENURE_NEO4J_URI to your own server."
            )

    return download.ensure(fetch, progress)


def _installed_maven(java: Java) -> Path | None:
    maven = shutil.which("mvn")
    if maven is None:
        return None
    said = children.answer([maven, "--batch-mode", "--version"], java.environment())
    return Path(maven).absolute() if re.search(r"Apache Maven 3\.(8|9|\d\d)\.", said) else None


def _fetched_maven(cache: Path, progress: Progress) -> Path:
    download = Download("Maven", cache / "maven-3.9")
    folder = conda_forge.ensure_package(download, "maven 3.9.*", progress, otherwise="put Maven 3.9 on PATH")
    for launcher in folder.rglob("mvn.cmd" if sys.platform == "win32" else "mvn"):
        if (launcher.parent / "m2.conf").exists():
            return launcher
    raise SetupError(f"There is no Maven launcher in {folder}. Put Maven 3.9 on PATH and try again.")


def _trust_options(project: Path) -> str:
    """Have Java trust what Python trusts, such as a company's proxy. Its own list knows no such thing."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

    trusted = []
    # Some old roots break today's rules for serial numbers: one that cannot be read must not stop the rest.
    with warnings.catch_warnings(action="ignore"):
        for number, der in enumerate(ssl.create_default_context().get_ca_certs(binary_form=True)):
            with suppress(ValueError):
                trusted.append(pkcs12.PKCS12Certificate(x509.load_der_x509_certificate(der), b"%d" % number))
        if not trusted:
            return ""
        encryption = BestAvailableEncryption(_TRUST_STORE_PASSWORD.encode())
        (project / "trust.p12").write_bytes(pkcs12.serialize_java_truststore(trusted, encryption))
    return f"-Djavax.net.ssl.trustStore=trust.p12 -Djavax.net.ssl.trustStorePassword={_TRUST_STORE_PASSWORD}"
