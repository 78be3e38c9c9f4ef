"""rlrun's command line, saving at every chance, and saying on standard error what it enters and leaves.

A sweep's workers import this file as their main module, so they do the same.
"""

import functools
import os
import pkgutil

MARK = "@moment"
WATCHED = {
    "recovery": "rlrun.runs.recovery:find_footing",
    "opening": "rlrun.training.supervisor:Supervisor._open",
    "training": "rlrun.trainers.sync:run_slice",
    "evaluation": "rlrun.training.supervisor:Supervisor._evaluate",
    "flush": "rlrun.runs.tables:TableWriter._write_part",
    "checkpoint": "rlrun.runs.checkpoints:write",
    "manifest": "rlrun.runs.directory:write_manifest",
    "ending": "rlrun.training.supervisor:Supervisor._finish",
}


def say(verb, moment):
    os.write(2, f"{MARK} {verb} {moment} {os.getpid()}\n".encode())


def watch(moment, place):
    module, _, path = place.partition(":")
    *owners, name = path.split(".")
    owner = pkgutil.resolve_name(f"{module}:{'.'.join(owners)}")
    function = getattr(owner, name)

    @functools.wraps(function)
    def watched(*arguments, **options):
        say("enters", moment)
        result = function(*arguments, **options)
        say("leaves", moment)
        return result

    setattr(owner, name, watched)


if __name__ in ("__main__", "__mp_main__"):
    say("enters", "start-up")
    for watched in WATCHED.items():
        watch(*watched)
    from rlrun.runs import tables
    from rlrun.training import supervisor

    supervisor.CHECKPOINT_SHARE, tables.MOST_PENDING = 0.7, 2

if __name__ == "__main__":
    from rlrun.cli.main import main

    main()
