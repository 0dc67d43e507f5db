"""Starting one training process for each device of this machine."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from archspec.training.interrupts import catching_interrupts

MEETING_FILE = "ARCHSPEC_MEETING_FILE"
_GRACE_SECONDS = 10


def launch(count: int, arguments: Sequence[str]) -> int:
    """Run `archspec ARGUMENTS` in `count` processes that find each other; gives the exit code."""
    # The processes meet through a file and talk on loopback, so no port opens to the network.
    loopback = next((name for _, name in socket.if_nameindex() if name in ("lo", "lo0")), None)
    shared = {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback} if loopback else {}
    shared["OMP_NUM_THREADS"] = str(max(1, (os.cpu_count() or 1) // count))
    with tempfile.TemporaryDirectory() as scratch, catching_interrupts() as interrupt:
        team = dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(count))
        team[MEETING_FILE] = str(Path(scratch, "meeting"))
        members = [
            subprocess.Popen(
                [sys.executable, "-m", "archspec", *arguments],
                env=shared | os.environ | team | {"RANK": str(rank), "LOCAL_RANK": str(rank)},
            )
            for rank in range(count)
        ]
        try:
            while all(member.poll() is None for member in members):
                # On Windows the console tells every member, and terminate() would kill.
                if interrupt.requested and os.name == "posix":
                    members[0].terminate()
                    interrupt.requested = False
                time.sleep(0.05)
            failed = any(member.returncode for member in members)
            for member in members:
                member.wait(_GRACE_SECONDS if failed else None)
        except subprocess.TimeoutExpired:
            pass  # the others wait for a member that has failed
        finally:
            for member in members:
                member.kill()
        codes = [member.wait() for member in members]
    return max(codes) or int(any(codes))
