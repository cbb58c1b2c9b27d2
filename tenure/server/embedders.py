"""Loads the embedder that the settings name."""

import logging

from tenure.errors import SetupError, TenureError
from tenure.models.calibration import Calibrated
from tenure.models.embedder import ONNX_LAYOUTS, Embedder, OnnxEmbedder
from tenure.models.transformer import TransformerEmbedder, require_extra
from tenure.runtime.model_files import any_hub_files, whole_model
from tenure.server.settings import DEFAULT_EMBEDDER, Backend, Settings

log = logging.getLogger(__name__)

# By this, a folder with a copy of the default model opens the same stores as its name does.
_DEFAULT_FINGERPRINT = "afdb6f1a0e45b715"


def load_embedder(settings: Settings) -> Embedder:
    try:
        return _load(settings)
    except TenureError as error:
        raise SetupError(str(error)) from None
    except Exception as error:  # Each library that reads a model's files raises its own.
        raise SetupError(
            f"Could not load the embedder {settings.embedder}: {type(error).__name__}: {error!s:.400}. "
            "Check the model's files, or set TENURE_EMBEDDER to another model."
        ) from error


def _load(settings: Settings) -> Embedder:
    backend, name = settings.embedder_choice
    query, passage = settings.query_prefix, settings.passage_prefix
    model: Embedder
    match backend:
        case Backend.ONNX:
            model = OnnxEmbedder(any_hub_files(name, ONNX_LAYOUTS, settings.cache, log.info))
            if (name == DEFAULT_EMBEDDER or model.fingerprint == _DEFAULT_FINGERPRINT) and not (query or passage):
                return model
        case Backend.SENTENCE_TRANSFORMERS:
            require_extra()
            model = TransformerEmbedder(whole_model(name, settings.cache, log.info))
            query, passage = query or model.query_prompt, passage or model.passage_prompt
        case Backend.OPENAI:
            from tenure.models.endpoint import EndpointEmbedder

            key = settings.embedder_key.get_secret_value() if settings.embedder_key else None
            model = EndpointEmbedder(str(settings.embedder_url), name, key)
    return Calibrated(model, query or "", passage or "")
