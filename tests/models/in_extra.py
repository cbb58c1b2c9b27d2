"""Run in the environment that has the extra: prints what each of the settings on stdin makes of some texts."""

import json
import sys

from tenure import SetupError
from tenure.server.embedders import load_embedder
from tenure.server.settings import Settings


def outcome(settings, questions, answers):
    try:
        model = load_embedder(Settings(**settings))
    except SetupError as error:
        return {"error": str(error)}
    # Calibration hides the model's own vectors, which are what two runtimes should agree on.
    own = getattr(model, "_model", model)
    return {
        "fingerprint": model.fingerprint,
        "size": model.size("word " * 1000),
        "questions": model.embed_queries(questions).tolist(),
        "answers": model.embed(answers).tolist(),
        "own_questions": own.embed(questions).tolist(),
        "own_answers": own.embed(answers).tolist(),
    }


if __name__ == "__main__":
    cases, questions, answers = json.load(sys.stdin)
    print(json.dumps({name: outcome(settings, questions, answers) for name, settings in cases.items()}))
