"""Enrolling every writer of a manifest."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from rdv_torch.batch.manifest import Manifest, Request
from rdv_torch.desk.commands import Reply
from rdv_torch.desk.sources import Files, Source, read_references
from rdv_torch.desk.writers import store
from rdv_torch.documents.files import FilePath
from rdv_torch.errors import GalleryError, ImageError, InputError
from rdv_torch.gallery import Gallery, Registry
from rdv_torch.gallery.registry import Terms
from rdv_torch.reporting import answers
from rdv_torch.text import counted
from rdv_torch.verification import Verifier
from rdv_torch.verification.folders import is_folder


def enroll_all(
    verifier: Verifier,
    path: FilePath,
    manifest: Manifest,
    two_forms: bool = False,
    advance: Callable[[], None] = lambda: None,
) -> Reply:
    """Each writer's rows are one enrolment, and one that fails does not stop the others.

    Repeats are never stored, so a manifest can be enrolled again after a kill or a correction.
    ``advance`` is called after each row.
    """
    reply, by_writer, enrolled = Reply(), defaultdict[str, list[Source]](list), 0

    def refuse(writer: str, error: InputError, message: str) -> None:
        reply.document.append({"writer": writer, **answers.refused(error)})
        reply.errors.append(message)

    with Gallery(path, create=True) as gallery:
        for row in manifest.rows(gallery.writers()):
            if isinstance(row.request, Request) and row.request.signers.writers:
                by_writer[row.request.signers.writers[0]].append(row.request.source)
                continue
            unnamed = InputError(f"line {row.line}: the writer is missing")
            fault = row.request if isinstance(row.request, InputError) else unnamed
            refuse(row.writer, fault, str(fault))
            advance()

        registry = Registry(gallery, verifier)
        for writer, sources in by_writer.items():
            try:
                own = store(registry, writer, *read_references(_files(sources)), Terms(two_forms))
            except GalleryError:
                raise  # it would be the same for every writer
            except InputError as error:
                refuse(writer, error, f"{writer}: {error}")
            else:
                enrolled += 1
                reply.document.append(own.document)
                reply.lines += own.lines
                reply.errors += own.errors
            for _ in sources:
                advance()
    reply.lines.append(f"Enrolled {enrolled} of {counted(len(by_writer), 'writer')}.")
    return reply


def _files(sources: list[Source]) -> Iterator[Source | ImageError]:
    """A row may name a folder of references."""
    for source in sources:
        if isinstance(source.file, Path) and is_folder(source.file):
            folder = Files([source.file], source.page, source.crop, source.password)
            yield from folder.as_references()
        else:
            yield source
