"""Recorded step -> instructions -> fused loops -> machine code. It has code for operations only.

`runner.CompiledRunner` puts the passes together. It is not imported here, as it needs llvmlite.
"""

from .availability import unavailable
from .function import compile
from .lock import COMPILING
from .recording import Outcome, RecordingError, Step
from .snapshot import Code

__all__ = ["COMPILING", "Code", "Outcome", "RecordingError", "Step", "compile", "unavailable"]
