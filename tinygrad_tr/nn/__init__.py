"""Neural networks: `Module`, the layers, and the survey network."""

from .activations import GELU, LeakyReLU, ReLU, Sigmoid, Tanh
from .images import Conv2d, Flatten, MaxPool2d
from .layers import MLP, Embedding, Linear, Sequential
from .module import Module
from .normalisation import BatchNorm, LayerNorm
from .plane import plane_data
from .randomness import Dropout, Noise
from .survey import SurveyNet, survey_data

__all__ = [
    "GELU",
    "MLP",
    "BatchNorm",
    "Conv2d",
    "Dropout",
    "Embedding",
    "Flatten",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "MaxPool2d",
    "Module",
    "Noise",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "SurveyNet",
    "Tanh",
    "plane_data",
    "survey_data",
]
