"""A small process that starts commands one at a time for `posix.py`, and reports what each used.

A process inherits the peak memory of the one that starts it, so this one imports little.
Its input is a socket. A request is its size with two open files, and then its marshalled bytes.
A reply is a line of numbers. When the socket is closed, it ends the command that is running.
"""

# `signal` and `socket` only add enums to these two, and would double the time that a start takes.
import _signal as signal  # type: ignore[import-not-found]
import _socket as socket
import _thread
import errno
import marshal
import os
import select
import struct
import sys
import time

_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36
_PAUSES_TO_DIE = 200
"""Each takes a millisecond, and longer on a busy machine, where dying takes longer too."""
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_NO_INPUT = (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDWR, 0)

_starting = _thread.allocate_lock()
_group = 0
"""The process group of the command that is running."""


def main() -> None:
    # A scheduler signals all processes of a job, and this one must outlive its command.
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    # On Linux it adopts the command's orphans, so that they can be found, and their time counts.
    try:
        import ctypes

        adopts = ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    except (ImportError, AttributeError):
        adopts = False
    _thread.start_new_thread(_await_hang_up, ())
    if os.getpid() == 1:
        # Commands in a sandbox must not take over its first process, or open its socket.
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
        os.write(0, b"\n")
    try:
        _serve(socket.socket(fileno=0), adopts)
    finally:
        _end_all()


def _serve(channel: socket.socket, adopts: bool) -> None:
    global _group
    while (header := channel.recvmsg(4, socket.CMSG_SPACE(8)))[0]:
        request = channel.recv(int.from_bytes(header[0], "big"), socket.MSG_WAITALL)
        arguments, cwd, new_env = marshal.loads(request)
        out, err = struct.unpack("2i", header[1][0][2])
        files = [_NO_INPUT, (os.POSIX_SPAWN_DUP2, out, 1), (os.POSIX_SPAWN_DUP2, err, 2)]
        files += [(os.POSIX_SPAWN_CLOSE, out), (os.POSIX_SPAWN_CLOSE, err)]
        try:
            if new_env is not None:
                env = {os.fsencode(name): os.fsencode(to) for name, to in new_env.items()}
                os.putenv("PATH", new_env.get("PATH", os.defpath))
            os.chdir(cwd)
            began = time.perf_counter()
            with _starting:
                _group = pid = os.posix_spawnp(
                    arguments[0],
                    arguments,
                    env,
                    file_actions=files,
                    setpgroup=0,
                    setsigmask=(),
                    setsigdef=_IGNORED_BY_PYTHON,
                )
        except (OSError, ValueError) as error:
            pid = -getattr(error, "errno", errno.EINVAL)
        os.write(0, b"%d\n" % pid)
        os.close(out)
        os.close(err)
        if pid > 0:
            _report(pid, began, adopts)
            _group = 0


def _await_hang_up() -> None:
    """A driver or a job that gets SIGKILL cannot end its commands, and nobody would read them."""
    (watch := select.poll()).register(0, select.POLLHUP)
    while not watch.poll():
        pass
    _end_all()


def _end_all() -> None:
    """End the command with all that it started, and then this process."""
    _starting.acquire()
    try:
        if _group:
            _kill(-_group)
        # All processes of a sandbox end with its first one.
        while os.getpid() != 1 and sys.platform == "linux":
            os.waitpid(-1, os.WNOHANG)  # raises when no child is left
            for pid in filter(_is_child, os.listdir("/proc")):  # noqa: PTH208
                _kill(int(pid))
            time.sleep(0.01)
    finally:
        os._exit(0)


def _is_child(name: str) -> bool:
    try:
        return name.isdigit() and not os.waitpid(int(name), os.WNOHANG)[0]
    except ChildProcessError:
        return False


def _kill(pid: int) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.kill(pid, signal.SIGKILL)
    except OSError:
        pass


def _report(pid: int, began: float, adopts: bool) -> None:
    cpu_seconds, peak, page_faults = 0.0, 0, 0

    def reap(options: int) -> tuple[int, int]:
        nonlocal cpu_seconds, peak, page_faults
        child, status, usage = os.wait4(-1, options)
        if child:
            cpu_seconds += usage.ru_utime + usage.ru_stime
            peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
            page_faults += usage.ru_minflt
        return child, status

    while (ended := reap(0))[0] != pid:
        pass
    seconds, status = time.perf_counter() - began, os.waitstatus_to_exitcode(ended[1])
    has_orphans = True
    try:
        if adopts:
            reap(os.WNOHANG)  # raises if there are no orphans
        # Orphans may be writing a checkpoint, so an empty line asks the driver to end them.
        os.write(0, b"\n")
        os.read(0, 1)
        for _ in range(_PAUSES_TO_DIE):
            while reap(os.WNOHANG)[0]:
                pass
            time.sleep(0.001)
    except ChildProcessError:
        has_orphans = False
    reply = (status, seconds * 1e6, cpu_seconds * 1e6, peak, page_faults, has_orphans)
    os.write(0, b"%d %d %d %d %d %d\n" % reply)


if __name__ == "__main__":
    main()
