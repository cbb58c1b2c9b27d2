"""Packages from conda-forge, with no conda installed."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from tenure.errors import SetupError
from tenure.runtime.downloads import Download
from tenure.runtime.progress import POLL_SECONDS, Progress

CHANNEL = "conda-forge"


def ensure_environment(download: Download, spec: str, progress: Progress, *, otherwise: str) -> Path:
    """The package that fits `spec`, installed with all that it depends on."""

    async def fetch(staged: Path) -> None:
        import rattler

        records = await rattler.solve(
            [CHANNEL],
            [spec],
            gateway=rattler.Gateway(cache_dir=download.workspace / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            target_prefix=staged,
            alternative_target_prefix=download.folder,
            cache_dir=download.workspace / "packages",
            execute_link_scripts=False,
            show_progress=False,
        )

    return _ensure(download, fetch, progress, otherwise)


def ensure_package(download: Download, spec: str, progress: Progress, *, otherwise: str) -> Path:
    """The newest package that fits `spec`, unpacked without what it depends on."""

    async def fetch(staged: Path) -> None:
        import rattler
        from rattler.package_streaming import download_and_extract

        gateway = rattler.Gateway(cache_dir=download.workspace / "index")
        found = await gateway.query([CHANNEL], [rattler.Subdir.current(), "noarch"], [spec], recursive=False)
        records = [record for subdir in found for record in subdir]
        if not records:
            raise LookupError(f"it has no {spec} for {rattler.Subdir.current()}")
        newest = max(records, key=lambda record: (record.version, record.build_number))
        await download_and_extract(rattler.Client.default_client(), newest.url, staged, newest.sha256)

    return _ensure(download, fetch, progress, otherwise)


def _ensure(
    download: Download, fetch: Callable[[Path], Coroutine[Any, Any, None]], progress: Progress, otherwise: str
) -> Path:
    async def fetch_unless_aborted(staged: Path) -> None:
        task = asyncio.create_task(fetch(staged))
        while not task.done():
            progress.check()
            await asyncio.wait([task], timeout=POLL_SECONDS)
        # rattler's errors share no base class.
        if error := task.exception():
            cause = " ".join(str(error).split())
            raise SetupError(
                f"Could not fetch {download.name} from {CHANNEL}: {cause}. Check the network "
                f"(behind a proxy, HTTPS_PROXY and SSL_CERT_FILE) and try again, or {otherwise}."
            ) from error

    return download.ensure(lambda staged: asyncio.run(fetch_unless_aborted(staged)), progress)
