"""Outputs that a config no longer has."""

from itemsplit.outputs import unrecorded
from itemsplit.outputs.folder import Folder
from itemsplit.report.analysis.files import STEP
from itemsplit.report.study import contents
from itemsplit.study.design.config import Study
lazy from itemsplit.report.study.summary import keep_earlier_version


def obsolete(study: Study) -> list[Folder]:
    """The folders whose files an earlier run made, and this one would not."""
    results = Folder(study.folder)
    found = [results] if results.files_of("summary") and not study.conditions else []
    for path in sorted(study.folder.glob("analyses/*")):
        if path.name not in study.analyses and path.is_dir() and not path.is_symlink():
            found += [folder] if _is_the_studys(study, folder := Folder(path)) else []
    return found


def remove_obsolete(study: Study) -> None:
    for folder in obsolete(study):
        keep_earlier_version(folder)
        folder.publish({}, withdrawn={STEP} if folder.path != study.folder else _study_steps(folder))
        if not any(folder.path.iterdir()):
            folder.path.rmdir()


def _study_steps(folder: Folder) -> set[str]:
    return contents.SUMMARY_STEPS | contents.drawn(folder.steps)


def _is_the_studys(study: Study, folder: Folder) -> bool:
    """`itemsplit analyze --out` may have been pointed here too. It leaves no key and no receipt."""
    if not (names := folder.files_of(STEP)):
        return False
    if folder.entries[names[0]].key:
        return True
    page = f"analyses/{folder.path.name}/report.html"
    checksums = folder.entries["report.html"].checksums if "report.html" in names else []
    return any(files.get(page) in checksums for _, files in unrecorded.receipts(study.folder))
