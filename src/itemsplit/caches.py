"""A place for caches, also where the home folder cannot be written, as on many clusters' nodes."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path, user_config_path


def is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def stand_in() -> Path:
    """A folder of this user's under the temporary one. Caches hold code, so nobody else may write there."""
    folder = Path(tempfile.gettempdir(), f"itemsplit-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid == os.getuid() and not status.st_mode & 0o022:
        return folder
    return Path(tempfile.mkdtemp(prefix="itemsplit-"))


def redirect_if_unwritable() -> None:
    """For a command and its jobs. Snakemake stops without a cache folder, and Matplotlib complains."""
    if not is_writable(user_cache_path()):
        os.environ["XDG_CACHE_HOME"] = str(stand_in())
    if "MPLCONFIGDIR" not in os.environ and not is_writable(user_config_path("matplotlib")):
        os.environ["MPLCONFIGDIR"] = str(user_cache_path("matplotlib"))
