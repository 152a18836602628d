"""Neural networks: `Module`, the layers, and the survey network."""

from .layers import MLP, Dropout, Linear, ReLU, Sequential, Sigmoid, Tanh
from .module import Module
from .survey import SurveyNet, survey_data

__all__ = [
    "MLP",
    "Dropout",
    "Linear",
    "Module",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "SurveyNet",
    "Tanh",
    "survey_data",
]
