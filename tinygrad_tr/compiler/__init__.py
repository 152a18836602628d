"""Recorded graph -> instructions -> fused loops -> machine code. It knows operations only."""

from .runner import CompiledRunner

__all__ = ["CompiledRunner"]
