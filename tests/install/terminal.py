"""Runs a program on a pseudo-terminal."""

import os
import pty
import subprocess
from contextlib import suppress


def type_into(command, folder, text):
    """Types all of the text at once, and gives what the program wrote until it ended."""
    main, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    environment = {"PATH": os.environ["PATH"], "HOME": folder.parent, "TERM": "xterm"}
    written = b""
    limited = ["timeout", "--signal=KILL", "--foreground", "120", *command]
    with subprocess.Popen(limited, cwd=folder, env=environment, start_new_session=True, **streams):
        os.close(terminal)
        os.write(main, text.encode())
        with suppress(OSError):
            while more := os.read(main, 4096):
                written += more
    os.close(main)
    return written
