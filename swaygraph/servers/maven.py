"""Resolves pinned Maven artifacts into a cache. No jar ships with swaygraph: Neo4j is GPL."""

import hashlib
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from swaygraph.core.errors import SwaygraphError

_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>swaygraph</groupId><artifactId>server</artifactId><version>1</version>
<dependencies>{}</dependencies></project>"""
_DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


class MissingProgramError(SwaygraphError):
    """Java or Maven is not installed."""


def jar_folder(artifacts: Sequence[str]) -> Path:
    """A folder with these `group:artifact:version` jars and all that they need."""
    pom = _POM.format("".join(_DEPENDENCY.format(*artifact.split(":")) for artifact in artifacts))
    cache = platformdirs.user_cache_path("swaygraph", ensure_exists=True)
    folder = cache / f"{artifacts[0].split(':')[1]}-{hashlib.sha256(pom.encode()).hexdigest()[:12]}"
    if folder.exists():
        return folder
    maven = shutil.which("mvn")
    if maven is None:
        raise MissingProgramError("Maven (mvn) is not on PATH. Install Maven 3.8 or later.")
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        Path(scratch, "pom.xml").write_text(pom)
        options = ["--batch-mode", "--quiet", "--strict-checksums", "-DincludeScope=runtime"]
        options += ["-DoutputDirectory=jars", "-Dmdep.prependGroupId=true"]
        outcome = subprocess.run(
            [maven, *options, _COPY_DEPENDENCIES], cwd=scratch, capture_output=True, text=True
        )
        if outcome.returncode:
            raise SwaygraphError(
                f"Maven could not resolve {artifacts[0]}. Check that it reaches its repository.\n"
                + (outcome.stdout + outcome.stderr)[:2000]
            )
        if not folder.exists():  # another process may have finished first
            Path(scratch, "jars").rename(folder)
    return folder
