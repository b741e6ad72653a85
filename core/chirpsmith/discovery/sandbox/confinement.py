"""Linux's walls around a candidate: Landlock for files, and seccomp for everything else."""

import errno
import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from typing import Any

LAYERS = ("landlock", "seccomp")

# What Python, NumPy, SciPy and Numba need. Every other system call fails, which rules out
# sockets, new processes, signals to others, changes to files, and state that outlives the call.
_ALLOWED = """
access arch_prctl brk clock_getres clock_gettime clock_nanosleep close dup dup2 dup3 exit
exit_group faccessat faccessat2 fstat futex get_mempolicy getcpu getcwd getdents64 getegid geteuid
getgid getpid getrandom getrlimit getrusage gettid gettimeofday getuid lseek lstat madvise mbind
membarrier mmap mprotect mremap munmap nanosleep newfstatat poll ppoll pread64 pselect6 read
readlink readlinkat readv recvfrom restart_syscall rseq rt_sigaction rt_sigprocmask rt_sigreturn
sched_getaffinity sched_yield select sendto set_robust_list sigaltstack stat statx sysinfo time
times uname write writev
"""
_CLONE_THREAD = 0x10000
_LAST_PLAIN_FCNTL = 4  # the commands above it include file locks, which other processes can see
_SYSTEM_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")


class Confinement:
    """Rules that are prepared once, in the server, and applied in each child."""

    def __init__(self, modules: Iterable[str]) -> None:
        self._files = _file_rules(modules)
        self._calls = _call_rules()

    @property
    def layers(self) -> list[str]:
        """The layers that this system offers."""
        rules = zip(LAYERS, (self._files, self._calls), strict=True)
        return [layer for layer, rule in rules if rule is not None]

    def apply(self, memory_bytes: int) -> None:
        """Confine this process for good, and let it grow by at most `memory_bytes`."""
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if sys.platform == "linux":
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            limit = pages * resource.getpagesize() + memory_bytes
            _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
            if ceiling != resource.RLIM_INFINITY:
                limit = min(limit, ceiling)
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        if self._files is not None:
            self._files.apply()
        if self._calls is not None:
            self._calls.load()


def _readable_paths(modules: Iterable[str]) -> list[Path]:
    """Installed code. An editable package adds its own folder, never its checkout's root."""
    paths = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    paths += [*site.getsitepackages(), f"{sys.base_prefix}/lib", *_SYSTEM_LIBRARIES]
    if site.ENABLE_USER_SITE:
        paths.append(site.getusersitepackages())
    for module in modules:
        paths += getattr(sys.modules[module.partition(".")[0]], "__path__", ())
    return [path for path in map(Path, paths) if path.exists()]


def _file_rules(modules: Iterable[str]) -> Any:
    if sys.platform != "linux":
        return None
    import py_landlock

    try:
        py_landlock.get_abi_version()
    except py_landlock.LandlockError:
        return None
    rules = py_landlock.Landlock(strict=False)
    for path in _readable_paths(modules):
        if path.is_dir():
            rules.allow_read(path)
        else:
            rules.add_path_rule(path, access=py_landlock.AccessFs.READ_FILE)
    return rules


def _call_rules() -> Any:
    if sys.platform != "linux":
        return None
    try:
        import pyseccomp as seccomp
    except RuntimeError:  # libseccomp is not installed
        return None
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def add(name: str, *conditions: Any, action: int = seccomp.ALLOW) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
            rules.add_rule(action, name, *conditions)

    for name in _ALLOWED.split():
        add(name)
    # Landlock before Linux 6.2 would let a file be truncated as it is opened for reading.
    writing = os.O_WRONLY | os.O_RDWR | os.O_TRUNC | os.O_CREAT
    add("open", seccomp.Arg(1, seccomp.MASKED_EQ, writing, 0))
    add("openat", seccomp.Arg(2, seccomp.MASKED_EQ, writing, 0))
    add("fcntl", seccomp.Arg(1, seccomp.LE, _LAST_PLAIN_FCNTL))
    add("prlimit64", seccomp.Arg(2, seccomp.EQ, 0))
    add("clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    # A filter cannot read clone3's flags; this answer makes the C library use clone.
    add("clone3", action=seccomp.ERRNO(errno.ENOSYS))
    return rules
