"""Finds a predictor by its name."""

from importlib import import_module

from trustcast.model_names import MODEL_NAMES
from trustcast.models import predictors
from trustcast.models.interface import Predictor


def module_name(model: str) -> str:
    return f"{predictors.__name__}.{model.replace('-', '_')}"


def predictor(model: str) -> Predictor:
    predict: Predictor = import_module(module_name(model)).predict
    return predict


def with_variants() -> dict[str, Predictor]:
    """Every model, then every model's variants."""
    by_name = {model: predictor(model) for model in MODEL_NAMES}
    for model in MODEL_NAMES:
        variants = getattr(import_module(module_name(model)), "VARIANTS", {})
        by_name |= {f"{model}: {name}": predict for name, predict in variants.items()}
    return by_name
