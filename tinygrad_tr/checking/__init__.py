"""Is this gradient right, and where did this NaN come from?"""

from .check import gradcheck, wrong_rules
from .nan import Origin, find_nan
from .report import Report

__all__ = ["Origin", "Report", "find_nan", "gradcheck", "wrong_rules"]
