"""Export sessions: choose them, and write their content to a stream or to files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.export import output_files, selection
from opencode_introspect.export.rendering import Renderer
from opencode_introspect.export.results import FORMATS, Export
from opencode_introspect.export.selection import Family
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.workspace.runner import Runner

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

#: The formats that are for sharing. The others are for moving data.
_SHARED_FORMATS = ("markdown", "html", "parquet")
#: The formats in which one file can hold several sessions, and what goes between two of them.
_SEPARATORS = {"markdown": b"\n", "jsonl": b""}


def export(
    runner: Runner,
    names: list[str],
    options: FilterOptions,
    *,
    format: str | None,
    to: str | os.PathLike[str] | Callable[[str], object] | None,
    overwrite: bool,
    redact: bool,
    redact_data: bool,
    subagents: bool,
    conversation: bool,
    get_masker: Callable[[], Masker],
) -> Export:
    """Implement `History.export`, which describes the arguments."""
    path = None if to is None or callable(to) else selection.output_path(to, by_name=bool(names))
    format_name = selection.chosen_format(format, path or "")
    is_masked = redact if format_name in _SHARED_FORMATS else redact_data
    get_masker = cache(get_masker)
    renderer = Renderer(
        runner, format_name, get_masker=get_masker if is_masked else None, conversation=conversation
    )
    if conversation and (renderer.app or format_name == "parquet"):
        raise InvalidInputError(
            f"The format {format_name} holds whole sessions. Nothing was written. For only the "
            "conversation, choose markdown, html or jsonl."
        )
    if format_name == "parquet" and path is None:
        raise InvalidInputError(
            "The format parquet is a folder of files. Nothing was written. Add --output FOLDER"
        )
    # A subagent talks to the model that started it, and not to the user.
    with_subagents = subagents and not conversation
    pieces: list[str] = []
    files: list[str] = []
    with runner.one_call():
        families = runner.run(
            lambda workspace: selection.select_families(
                workspace,
                names,
                workspace.filters(**options),
                subagents=with_subagents,
                app=renderer.app,
                with_empty=format_name == "parquet",  # Their calls count in the view `usage`.
            )
        )
        if path is None:
            write = to if callable(to) else pieces.append
            for content in _contents(renderer, families):
                write(content.decode(errors="replace"))
        else:
            files = _write_to_path(renderer, families, path, get_masker, overwrite=overwrite)
    ids = tuple(session.id for family in families for session in family)
    return Export(
        format=format_name,
        sessions=ids,
        masked=renderer.masked,
        text="".join(pieces),
        files=tuple(files),
    )


def _contents(renderer: Renderer, families: list[Family]) -> Iterator[bytes]:
    """Yield the content of one file or stream, a family at a time."""
    if len(families) > 1 and renderer.format not in _SEPARATORS:
        raise InvalidInputError(
            f"A file in this format holds one session, and {len(families)} were chosen. "
            "Nothing was written. Give a folder: --output FOLDER/"
        )
    for n, family in enumerate(families):
        separator = _SEPARATORS[renderer.format] if n > 0 else b""
        yield separator + renderer.render(family)


def _write_to_path(
    renderer: Renderer,
    families: list[Family],
    path: str,
    get_masker: Callable[[], Masker],
    *,
    overwrite: bool,
) -> list[str]:
    """Write one file, or a folder of files. Return the paths of the files."""
    if renderer.format == "parquet":
        return renderer.write_parquet(families, path, overwrite=overwrite)
    app = renderer.app
    needs_several_files = len(families) > 1 or (app is not None and len(families[0]) > 1)
    if not output_files.is_folder(path, needs_several_files=needs_several_files):
        families_by_file = {path: families}
    elif app and app.has_session_files:
        return _write_app_files(renderer, families, path, overwrite=overwrite)
    else:
        # A file's name is seen by more people than its content, so it is always masked.
        titles = get_masker().mask([family[0].title for family in families])
        # An app imports only one session from each file.
        by_stem = output_files.by_stem(families, titles, split_subagents=app is not None)
        families_by_file = {
            os.path.join(path, stem + FORMATS[renderer.format]): [family]
            for stem, family in by_stem.items()
        }
    output_files.check_can_write(families_by_file, overwrite=overwrite)
    for file, in_file in families_by_file.items():
        output_files.write(file, _contents(renderer, in_file), overwrite=overwrite)
    return list(families_by_file)


def _write_app_files(
    renderer: Renderer, families: list[Family], folder: str, *, overwrite: bool
) -> list[str]:
    """Write each session's files under the names by which its app finds them."""
    ids = [session.id for family in families for session in family]
    names = (name for session_id in ids for name in renderer.read_app_files(session_id))
    paths = {name: os.path.join(folder, *name.split("/")) for name in names}
    output_files.check_can_write(paths.values(), overwrite=overwrite)
    unwritten = dict(paths)
    # The files are read a second time, because all of them together may not fit in memory.
    for session_id in ids:
        for name, content in renderer.read_app_files(session_id).items():
            if path := unwritten.pop(name, None):
                masked = renderer.masked_app_file(name, content)
                output_files.write(path, [masked], overwrite=overwrite)
    return [path for name, path in paths.items() if name not in unwritten]
