"""The files of the embedder and of spaCy's English pipeline."""

import hashlib
import importlib.util
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from tenure.errors import SetupError
from tenure.runtime import conda_forge
from tenure.runtime.downloads import Download
from tenure.runtime.progress import Progress, Report

SPACY_MODEL = "en_core_web_sm"

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def hub_files(model: str, files: Sequence[str], cache: Path, report: Report) -> Path:
    """A folder that holds `files`: `model` itself if it is a folder, or else a copy from Hugging Face."""
    if folder := named_folder(model, files):
        return folder
    download = hub_download(model, files, cache)
    return download.ensure(lambda staged: _fetch_from_hub(model, files, staged), Progress(report))


def spacy_model(cache: Path, report: Report) -> str:
    """What to hand to `spacy.load`: the installed package's name, or else a folder in the cache."""
    if spacy_model_is_installed():
        return SPACY_MODEL
    folder = conda_forge.ensure_package(
        spacy_download(cache),
        f"spacy-model-{SPACY_MODEL} 3.8.*",
        Progress(report),
        otherwise=f"run `python -m spacy download {SPACY_MODEL}`",
    )
    for config in folder.glob(f"site-packages/{SPACY_MODEL}/*/config.cfg"):
        return str(config.parent)
    raise SetupError(f"There is no spaCy pipeline in {folder}. Run `python -m spacy download {SPACY_MODEL}`.")


def named_folder(model: str, files: Sequence[str]) -> Path | None:
    """The folder that `model` names, or None if it names a model on Hugging Face."""
    folder = Path(os.path.expanduser(model))  # noqa: PTH111 - pathlib's raises on an unknown ~user.
    if not (model and folder.is_dir()):
        if _HUB_NAME.fullmatch(model):
            return None
        raise SetupError(
            f"The model {model!r} is neither a folder nor a name on Hugging Face. "
            "Name an existing folder, or a model as owner/name."
        )
    if missing := [name for name in files if not (folder / name).is_file()]:
        raise SetupError(
            f"The model folder {folder} lacks {', '.join(missing)}. "
            "Copy in what is missing, or name a model on Hugging Face."
        )
    return folder.absolute()


def hub_download(model: str, files: Sequence[str], cache: Path) -> Download:
    selection = hashlib.sha256("\n".join([model, *sorted(set(files))]).encode()).hexdigest()[:8]
    return Download(f"the model {model}", cache / "models" / f"{model.replace('/', '--')}-{selection}")


def spacy_download(cache: Path) -> Download:
    return Download(f"spaCy's {SPACY_MODEL}", cache / "models" / f"{SPACY_MODEL}-3.8")


def spacy_model_is_installed() -> bool:
    return importlib.util.find_spec(SPACY_MODEL) is not None


def _fetch_from_hub(model: str, files: Sequence[str], staged: Path) -> None:
    # The variable is for the library's native downloader; the constant, in case it was imported already.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants, errors, hf_hub_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True
    disable_progress_bars()
    for name in files:
        try:
            hf_hub_download(model, name, local_dir=staged)
        except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError) as error:
            raise SetupError(
                f"Hugging Face has no {name} in a model {model!r} that you may read. Check the name, "
                "set HF_TOKEN for a private model, or name a folder that holds the files."
            ) from error
        except Exception as error:  # Its HTTP client and its native downloader each raise their own.
            raise SetupError(
                f"Could not fetch {name} of {model} from Hugging Face: {error.__cause__ or error}. Check the "
                f"network and the name and try again, or name a folder that holds {', '.join(files)}."
            ) from error
    shutil.rmtree(staged / ".cache", ignore_errors=True)
