"""From a spreadsheet of answers to a model, and from that to ranked prospects."""

from .findings import Training
from .learning import train
from .predicting import Predictions, predict
from .predictor import Predictor, load
from .reading import read

__all__ = ["Predictions", "Predictor", "Training", "load", "predict", "read", "train"]
