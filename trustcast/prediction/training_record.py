"""The record of what a run learnt from, with the version of its model."""

import hashlib

from trustcast.model_names import built_in
from trustcast.models import registry
from trustcast.models.code_version import code_version
from trustcast.models.interface import PredictorOutput
from trustcast.prediction.inference import Inference
from trustcast.results import Training


def training_record(model: str, inference: Inference, output: PredictorOutput) -> Training:
    data, estimator = inference.trained.data, inference.estimator
    code = code_version(registry.module_name(built_in(model))), code_version(Inference.__module__)
    version = hashlib.sha256(repr((code, data.key, output.parameters)).encode()).hexdigest()
    return Training(
        model="projection" if output.fell_back else model,
        version=version[:12],
        rows=output.training_rows,
        learners=sum(data.sizes),
        borrowed=data.borrowed,
        recalibration={"persistence": estimator.persistence, "marking": estimator.marking},
        excluded=inference.excluded,
        own_learners=data.evidence.own_learners,
        starter_share=data.evidence.starter,
        borrowed_share=data.evidence.borrowed,
    )
