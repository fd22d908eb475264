"""Run a command that cannot outlive whoever holds this process's standard input.

A signal handler would not do: the parent may be killed outright, and then the pipe still closes.
"""

import os
import signal
import sys

if __name__ == "__main__":
    os.setsid()
    if os.fork() == 0:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.closerange(3, 2**20)  # They are the command's, and must close when it ends.
        while os.read(0, 1):
            pass
        os.killpg(0, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.execv(sys.argv[1], sys.argv[1:])
