"""The files of the embedder and of spaCy's English pipeline."""

import hashlib
import importlib.util
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tenure.errors import SetupError
from tenure.runtime import conda_forge
from tenure.runtime.downloads import Download
from tenure.runtime.progress import Progress, Report

SPACY_MODEL = "en_core_web_sm"

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
# What sentence-transformers reads. A model's code, and its weights in other forms, are never fetched.
_DESCRIPTIONS = (".json", ".txt", ".model")
_OTHER_FORMS = ("onnx/", "openvino/", "coreml/", ".")


class _NoSuchFile(SetupError):
    pass


def hub_files(model: str, files: Sequence[str], cache: Path, report: Report) -> Path:
    """A folder that holds `files`: `model` itself if it is a folder, or else a copy from Hugging Face."""
    if folder := named_folder(model, files):
        return folder
    download = hub_download(model, files, cache)
    return download.ensure(lambda staged: _fetch_from_hub(model, files, staged), Progress(report))


def any_hub_files(model: str, layouts: Sequence[Sequence[str]], cache: Path, report: Report) -> Path:
    """As `hub_files`, for the first of several sets of files that the model has."""
    if files := layout_at_hand(model, layouts, cache):
        return hub_files(model, files, cache, report)
    for files in layouts[:-1]:
        with suppress(_NoSuchFile):
            return hub_files(model, files, cache, report)
    return hub_files(model, layouts[-1], cache, report)


def layout_at_hand(model: str, layouts: Sequence[Sequence[str]], cache: Path) -> Sequence[str] | None:
    """The first of the sets of files that needs no network."""
    for files in layouts:
        with suppress(SetupError):
            if named_folder(model, files) or hub_download(model, files, cache).folder.exists():
                return files
    return None


def whole_model(model: str, cache: Path, report: Report) -> Path:
    """A folder that sentence-transformers can load: `model` itself, or else a copy from Hugging Face."""
    if folder := named_folder(model, ()):
        return folder
    download = hub_download(model, (), cache)
    return download.ensure(lambda staged: _fetch_from_hub(model, _files_to_load(model), staged), Progress(report))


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


def _files_to_load(model: str) -> list[str]:
    with _asking_hub(model, "the list of files"):
        from huggingface_hub import model_info

        names = [file.rfilename for file in model_info(model).siblings or ()]
    names = [name for name in names if not name.startswith(_OTHER_FORMS)]
    weights = [name for name in names if name.endswith(".safetensors")]
    converted = {Path(name).parent for name in weights}
    weights += [name for name in names if name.endswith(".bin") and Path(name).parent not in converted]
    if not weights:
        raise SetupError(f"The model {model} has no PyTorch weights. For one in ONNX form, give its name alone.")
    return [name for name in names if name.endswith(_DESCRIPTIONS)] + weights


def _fetch_from_hub(model: str, files: Sequence[str], staged: Path) -> None:
    for name in files:
        with _asking_hub(model, name):
            from huggingface_hub import hf_hub_download

            hf_hub_download(model, name, local_dir=staged)
    shutil.rmtree(staged / ".cache", ignore_errors=True)


@contextmanager
def _asking_hub(model: str, wanted: str) -> Iterator[None]:
    # The variable is for the library's native downloader; the constant, in case it was imported already.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants, errors
    from huggingface_hub.utils.tqdm import disable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True
    disable_progress_bars()
    try:
        yield
    except errors.RepositoryNotFoundError as error:
        raise SetupError(
            f"Hugging Face has no model {model!r} that you may read. Check the name, "
            "set HF_TOKEN for a private model, or name a folder that holds the files."
        ) from error
    except Exception as error:  # Its HTTP client and its native downloader each raise their own.
        # A mirror's 404 lacks the header by which the library knows a missing file.
        if any(
            isinstance(one, errors.HfHubHTTPError) and one.response.status_code == 404
            for one in (error, error.__cause__)
        ):
            raise _NoSuchFile(
                f"Hugging Face lacks {wanted} of the model {model!r}. "
                "Check the name, or name a folder that holds the files."
            ) from error
        raise SetupError(
            f"Could not fetch {wanted} of {model} from Hugging Face: {error.__cause__ or error}. Check the "
            "network and the name and try again, or name a folder that holds the model."
        ) from error
