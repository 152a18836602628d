"""Writing files so that a failure never costs the old one."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from .locales import mistake

Where: TypeAlias = str | os.PathLike[str]


def write(path: Where, content: bytes) -> None:
    """Replace the file at `path` in one move, once the new content is safely on disk."""
    target = Path(path).resolve()
    draft = target.with_name(f".{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        if draft.exists():
            draft.unlink()


def check_writable(path: Where, make_folder: bool = False) -> None:
    """Fail now, before the long work, if `write` would fail later."""
    folder = Path(path).parent
    if Path(path).is_dir():
        raise mistake("is_folder", path=path)
    try:
        if make_folder:
            folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except FileNotFoundError:
        raise mistake("no_folder", path=folder) from None
    except OSError as error:
        raise mistake("unwritable", path=folder, reason=error.strerror) from None


def check_suffix(path: Where, suffixes: Sequence[str]) -> str:
    """The file's suffix, if it is one of these."""
    if (suffix := Path(path).suffix.lower()) not in suffixes:
        raise mistake("wrong_suffix", path=path, suffixes=", ".join(suffixes))
    return suffix


def refuse_to_overwrite(path: Where, *inputs: Where) -> None:
    """Fail if `path` is one of the inputs, under whatever name."""
    if Path(path).exists() and any(Path(path).samefile(source) for source in inputs):
        raise mistake("would_overwrite", path=path)
