"""Recorded step -> instructions -> fused loops -> machine code. It knows operations only.

`runner.CompiledRunner` puts the passes together. It is not imported here, as it needs llvmlite.
"""

from .lock import COMPILING
from .recording import Outcome, RecordingError, Step
from .safety import Code, foreign, reach

__all__ = ["COMPILING", "Code", "Outcome", "RecordingError", "Step", "foreign", "reach"]
