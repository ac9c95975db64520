"""Stands between Snakemake's Slurm plugin and Slurm's commands, for three things that the plugin does not do.

It waits for ever on a job that was preempted or can never start, it asks for more than a partition allows,
and it takes a limit on submitted jobs for a failure. So it finds this module on its PATH as `sbatch`,
`squeue` and `sacct`, which run `python slurm.py FOLDER COMMAND ...`. That imports only the standard library.
"""

import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

NOTES, SUBMITTED = "notes.txt", "submitted.txt"  # in FOLDER: for the user, and the jobs' ids
WAIT_SECONDS = 1, 60  # between attempts to submit: at first, and at most
_QUEUE_IS_FULL = re.compile(r"Submit\w*(Limit|PerAccount)|temporarily (unable|unavailable)")
_SOME_POLICY = "violates accounting/QOS policy"  # all that older versions say
_NEVER_STARTS = re.compile(r"Partition(TimeLimit|NodeLimit|Config)|\w+Max\w+Per(Job|Node)\w*")


def install(folder: Path) -> None:
    commands = folder.absolute() / "bin"
    commands.mkdir()
    for name in "sbatch", "squeue", "sacct":
        if any(Path(entry, name).is_file() for entry in os.get_exec_path()):
            call = shlex.join([sys.executable, "-I", "-S", __file__, str(commands.parent), name])
            (commands / name).write_text(
                f'#!/bin/sh\nPATH={shlex.quote(os.environ["PATH"])} exec {call} "$@"\n'
            )
            (commands / name).chmod(0o755)
    os.environ["PATH"] = os.pathsep.join([str(commands), os.environ["PATH"]])


def cancel(folder: Path) -> None:
    if (folder / SUBMITTED).exists():
        _call("scancel", "--quiet", *(folder / SUBMITTED).read_text().split())


def sbatch(folder: Path, arguments: list[str]) -> subprocess.CompletedProcess[str]:
    script = sys.stdin.read() if "/dev/stdin" in arguments else ""
    arguments, seconds = _within_limits(folder, arguments), WAIT_SECONDS[0]
    while (done := _call("sbatch", *arguments, script=script)).returncode and _must_wait(done.stderr):
        _note(folder, "Slurm takes no more jobs for now, so the run waits until some have ended.")
        time.sleep(seconds)
        seconds = min(2 * seconds, WAIT_SECONDS[1])
    if done.returncode:
        _note(folder, f"Slurm refused a job: {' '.join(done.stderr.split())}")
    elif job := re.search(r"^\d+", done.stdout, re.MULTILINE):
        with (folder / SUBMITTED).open("a") as submitted:
            print(job[0], file=submitted)
    return done


def _must_wait(error: str) -> bool:
    if _QUEUE_IS_FULL.search(error):
        return True
    is_unexplained = _SOME_POLICY in error and not re.search(r"error: (QOS|Assoc)\w+", error)
    return is_unexplained and bool(_call("squeue", "--me", "--noheader").stdout.strip())


def _within_limits(folder: Path, arguments: list[str]) -> list[str]:
    """A job that runs out of time keeps its blocks, so less than it asks for is better than no start."""
    arguments = list(arguments)
    if "--clusters" in arguments:
        return arguments
    partition = arguments[arguments.index("-p") + 1] if "-p" in arguments else None
    for option, unit, limit in zip(("-t", "--mem"), ("minutes", "MB"), _limits(partition), strict=True):
        at = arguments.index(option) + 1 if option in arguments else 0
        if at and limit and arguments[at].isdecimal() and int(arguments[at]) > limit:
            _note(folder, f"The partition allows a job {limit} {unit}, so no job asks for more.")
            arguments[at] = str(limit)
    return arguments


def _limits(names: str | None) -> tuple[int | None, int | None]:
    """The minutes and megabytes that the named partitions, or else the default one, all allow."""
    minutes, megabytes = [], []
    for line in _call("scontrol", "--oneliner", "show", "partition").stdout.splitlines():
        fields = dict(word.split("=", 1) for word in line.split() if "=" in word)
        if fields.get("PartitionName") in names.split(",") if names else fields.get("Default") == "YES":
            if limit := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):\d+", fields.get("MaxTime", "")):
                days, hours, rest = (int(part or 0) for part in limit.groups())
                minutes.append(60 * (24 * days + hours) + rest)
            nodes = _call("sinfo", "--noheader", "--exact", "-p", fields["PartitionName"], "--format", "%m")
            largest = max(map(int, re.findall(r"\d+", nodes.stdout)), default=0)
            megabytes += [largest] if largest > 1 else []  # 1 where Slurm does not manage memory
            megabytes += map(int, re.findall(r"^\d+$", fields.get("MaxMemPerNode", "")))
    return min(minutes, default=None), min(megabytes, default=None)


def status(folder: Path, command: str, arguments: list[str]) -> subprocess.CompletedProcess[str]:
    """The plugin retries a job whose state is FAILED or CANCELLED, to the letter."""
    done = _call(command, *arguments)
    done.stdout = re.sub(r"\|CANCELLED by \d+$", "|CANCELLED", done.stdout, flags=re.MULTILINE)
    for job in re.findall(r"^(\S+)\|PREEMPTED$", done.stdout, re.MULTILINE):
        _note(folder, f"Job {job} was preempted. Its stored blocks are kept for its retry.")
        _call("scancel", "--quiet", job)  # lest Slurm requeue it too
        done.stdout = re.sub(
            rf"^{re.escape(job)}\|PREEMPTED$", f"{job}|FAILED", done.stdout, flags=re.MULTILINE
        )
    if pending := re.findall(r"^(\S+)\|PENDING$", done.stdout, re.MULTILINE):
        reasons = _call("squeue", "--noheader", "--jobs", ",".join(pending), "--format", "%i|%r").stdout
        for job, _, reason in (line.partition("|") for line in reasons.splitlines()):
            if _NEVER_STARTS.fullmatch(reason):
                advice = "Lower its `runtime` or `mem_mb` with `set-resources` in the profile."
                _note(folder, f"Job {job} can never start ({reason}), and is cancelled. {advice}")
                _call("scancel", job)
    return done


def _call(*command: str, script: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=script, capture_output=True, text=True)


def _note(folder: Path, note: str) -> None:
    with (folder / NOTES).open("a") as notes:
        print(note, file=notes)


if __name__ == "__main__":
    _folder, _command, *_arguments = sys.argv[1:]
    _done = (
        sbatch(Path(_folder), _arguments)
        if _command == "sbatch"
        else status(Path(_folder), _command, _arguments)
    )
    sys.stdout.write(_done.stdout)
    sys.stderr.write(_done.stderr)
    sys.exit(_done.returncode)
