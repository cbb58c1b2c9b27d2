"""A private Neo4j: fetched, started and stopped by Tenure, and reachable only from this machine."""

import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import Timeout

from tenure.errors import SetupError
from tenure.runtime import children, strays
from tenure.runtime.class_archive import ClassArchive
from tenure.runtime.java import VECTOR_MODULE, Java, ensure_java
from tenure.runtime.neo4j_home import HOST, Endpoint, Neo4jHome, write_private
from tenure.runtime.neo4j_jars import ensure_jars
from tenure.runtime.progress import Progress, Report
from tenure.runtime.readiness import failure, wait_until_ready
from tenure.runtime.strays import stop_stray

__all__ = ["Endpoint", "PrivateNeo4j", "stop_stray"]

_JAVA_OPTIONS = (
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "--add-opens=java.base/java.io=ALL-UNNAMED",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
    "--add-opens=java.base/java.util.concurrent=ALL-UNNAMED",
    "--enable-native-access=ALL-UNNAMED",
    VECTOR_MODULE,
    "-Dio.netty.tryReflectionSetAccessible=true",
    "-Dlog4j2.disable.jmx=true",
    "-XX:+UseG1GC",  # As fast as the others on two cores, and its pauses stay short as the heap grows.
    "-XX:-UsePerfData",
    # Much of Neo4j's code runs once a statement. By default it is still being compiled after thousands of requests.
    "-XX:CompileThresholdScaling=0.2",
    *(["-XX:+UseTransparentHugePages"] if sys.platform == "linux" else []),
)
# Otherwise the heap shrinks until it is being marked all the time. Java refuses a user's ratio that clashes with one.
_ROOMY_HEAP = ("-XX:MinHeapFreeRatio=70", "-XX:MaxHeapFreeRatio=85")
_CLEAN_EXITS = (0, 128 + signal.SIGTERM)


class PrivateNeo4j:
    """Supervises the Neo4j in `folder`. Any thread may call any method."""

    def __init__(
        self,
        folder: Path,
        cache: Path,
        *,
        heap: str = "1g",
        page_cache: str = "512m",
        java_options: str = "",
        report: Report,
    ) -> None:
        self._home = Neo4jHome(folder.resolve())
        self._cache = cache.resolve()
        self._heap = heap
        self._page_cache = page_cache
        self._java_options = [*(() if "HeapFreeRatio" in java_options else _ROOMY_HEAP), *java_options.split()]
        self._progress = Progress(report)
        self._turn = threading.Lock()
        self._ownership = ExitStack()
        self._java: subprocess.Popen[bytes] | None = None
        self._archive: ClassArchive | None = None
        self._endpoint: Endpoint | None = None
        self._port: int | None = None
        self.launched = threading.Event()

    def start(self) -> Endpoint:
        """Fetch what is missing, start Neo4j unless it is running, and return once a query answers."""
        with self._turn:
            self._progress.check()
            if self._endpoint and self.is_running():
                return self._endpoint
            self._end_java()
            try:
                self._endpoint = self._launch()
            except OSError as error:
                raise SetupError(
                    f"Could not set Neo4j up in {self._home.folder}: {error}. "
                    "Check that the folder is writable and that its disk has room."
                ) from error
            finally:
                if self._endpoint is None:
                    self._end_java()
            return self._endpoint

    def stop(self) -> None:
        """End Neo4j and abort a `start` under way. It is final, so a late `start` leaves no Java."""
        self._progress.aborted.set()
        with self._turn:
            self._end_java()

    def restart(self) -> None:
        """For a Neo4j that has halted, and so has nothing to save."""
        with self._turn:
            if self._java:
                self._java.kill()
                self._java.wait()
        self.start()

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._home.folder).free

    def is_running(self) -> bool:
        java = self._java
        return java is not None and java.poll() is None

    def _launch(self) -> Endpoint:
        home, progress = self._home, self._progress
        for name, size in (("heap", self._heap), ("page cache", self._page_cache)):
            if not re.fullmatch(r"[1-9][0-9]*[kmgKMG]", size):
                raise SetupError(f"Neo4j's {name} size is {size!r}. Give a size such as 512m or 2g.")
        self._take_ownership()
        java = ensure_java(self._cache, progress)
        jars = ensure_jars(self._cache, java, progress)
        with progress.step("Starting Neo4j"):
            command = [
                str(java.executable),
                *_JAVA_OPTIONS,
                *self._java_options,
                *strays.mark_launch(home),
                "-cp",
                str(jars / "*"),
            ]
            port = home.configure(self._page_cache, self._port)
            if home.begin_first_start():
                self._set_password(java, command)
            endpoint = Endpoint(f"bolt://{HOST}:{port}", "neo4j", home.password(), "neo4j")
            self._archive = ClassArchive.of(java, jars)
            command += [f"-Xmx{self._heap}", "-XX:+ExitOnOutOfMemoryError", *self._archive.prepare()]
            command += ["org.neo4j.server.Neo4jCommunity", "--console-mode"]
            command += [f"--home-dir={home.folder}", f"--config-dir={home.conf}"]
            self._java = children.spawn(command, cwd=home.folder, env=java.environment(), log=home.log)
            self.launched.set()
            wait_until_ready(self._java, home, endpoint, progress)
        home.finish_first_start()
        self._port = port
        progress.report(f"Neo4j is ready at {endpoint.uri}")
        return endpoint

    def _take_ownership(self) -> None:
        folder = self._home.folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            # The wait covers `tenure doctor`, which takes the lock for an instant.
            self._ownership.enter_context(self._home.owner_lock().acquire(timeout=1))
        except Timeout:
            raise SetupError(
                f"Another Tenure server is using {folder}. Run `tenure stop`, or choose another TENURE_HOME."
            ) from None
        if strays.end_marked(self._home):
            self._progress.report("Stopped a Neo4j that an earlier server had left running")

    def _set_password(self, java: Java, command: list[str]) -> None:
        # Java reads these arguments from a file, which keeps the password out of the process list.
        home = self._home
        arguments = home.folder / "admin-arguments"
        write_private(arguments, f"org.neo4j.cli.AdminTool dbms set-initial-password {home.password()}\n")
        try:
            succeeded = children.run(
                [*command, "-XX:TieredStopAtLevel=1", f"@{arguments.name}"],
                cwd=home.folder,
                env=java.environment() | {"NEO4J_HOME": str(home.folder), "NEO4J_CONF": str(home.conf)},
                log=home.log,
                progress=self._progress,
            )
        finally:
            arguments.unlink()
        if not succeeded:
            raise failure("Neo4j's password could not be set", home)

    def _end_java(self) -> None:
        java, archive, was_ready = self._java, self._archive, self._endpoint is not None
        self._java = self._archive = self._endpoint = None
        with self._ownership:
            if java is None or archive is None:
                return
            if was_ready and java.poll() is None:
                if archive.is_recording:
                    self._progress.report("Stopping Neo4j, and saving its classes so that it starts faster")
                java.terminate()
                with suppress(subprocess.TimeoutExpired):
                    java.wait(strays.STOP_SECONDS)
            java.kill()
            archive.finish(exited_cleanly=java.wait() in _CLEAN_EXITS and was_ready)
