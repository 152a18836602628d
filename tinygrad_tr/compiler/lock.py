"""A fork waits for the compiler: the child would inherit LLVM's locks, with nobody to free them."""

import os
import threading

COMPILING = threading.RLock()

if hasattr(os, "register_at_fork"):
    _release = COMPILING.release
    os.register_at_fork(before=COMPILING.acquire, after_in_parent=_release, after_in_child=_release)
