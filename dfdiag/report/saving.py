"""A report as a file, or as a notebook's output."""

import errno
import os
import secrets
import shutil
from pathlib import Path

from dfdiag.errors import InputError
from dfdiag.report import page
from dfdiag.report.document import Content


def save(content: Content, path: str | os.PathLike[str]) -> None:
    """Write the page or the Word document, as the path's suffix says."""
    suffix = Path(path).suffix.lower() if isinstance(path, str | os.PathLike) else None
    if suffix in (".html", ".htm"):
        data = page.whole(content).encode()
    elif suffix == ".docx":
        data = _word_document(content)
    else:
        given = os.fspath(path) if isinstance(path, os.PathLike) else path
        raise InputError(
            f"save() takes a path that ends in .html or .docx, not {given!r}. For a PDF, print the page from a browser."
        )
    try:
        _replace(Path(os.path.realpath(os.path.expanduser(path))), data)
    except OSError as error:
        # The caller knows nothing of the draft, which the error may name.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def for_notebook(content: Content) -> str:
    return page.fragment(content)


def _word_document(content: Content) -> bytes:
    try:
        import docx  # noqa: F401
    except ImportError as error:
        raise ImportError(
            "A Word document needs dfdiag's `word` extra. Run: pip install python-docx. Saving as .html needs no extra."
        ) from error
    from dfdiag.report import word

    return word.document(content)


def _replace(target: Path, data: bytes) -> None:
    """Write a draft beside the target and rename it, so that the target is either whole or as it was."""
    # Renaming would pass over a file's being read-only.
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.with_name(f".dfdiag-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
