"""Writing files so that a failure never costs the old one."""

import errno
import io
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, TypeAlias

from .locales import mistake, say

Where: TypeAlias = str | os.PathLike[str]


def _is_model(file: BinaryIO) -> bool:
    """Whether a file begins as our model files do, even if it is cut short further on."""
    size = int.from_bytes(file.read(8), "little")
    return size < 1 << 27 and b'"format":"tinygrad_tr"' in file.read(size).replace(b" ", b"")


def check_replaceable(path: Where, by_model: bool) -> None:
    """Only a writable, ordinary file is replaced; and a model only replaces a model."""
    if not (old := Path(path)).exists():
        return
    if not old.is_file():
        raise mistake("is_folder" if old.is_dir() else "not_a_file", path=path)
    if not (old.stat().st_mode & 0o222 and os.access(old, os.W_OK)):
        raise PermissionError(errno.EACCES, say("read_only"), os.fspath(path))
    with old.open("rb") as file:
        if old.stat().st_size and _is_model(file) != by_model:
            raise mistake("not_a_model_there" if by_model else "a_model_there", path=path)


def write(path: Where, content: bytes) -> None:
    """Replace the file at `path` in one move, once the new content is safely on disk."""
    check_replaceable(path, _is_model(io.BytesIO(content)))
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


def check_writable(path: Where, make_folder: bool = False, model: bool = False) -> None:
    """Fail now, before the long work, if `write` would fail later."""
    folder = Path(path).parent
    check_replaceable(path, model)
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
    if Path(path).exists() and any(
        Path(source).exists() and Path(path).samefile(source) for source in inputs
    ):
        raise mistake("would_overwrite", path=path)
