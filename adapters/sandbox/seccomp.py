"""A system-call filter that keeps sandboxed code to one process, so that a limit on memory holds for all of it."""

import errno
import struct
from typing import NamedTuple


class _Machine(NamedTuple):
    audit_arch: int
    clone: int
    refused: tuple[int, ...]


# Refused: socket, socketpair, unshare, ptrace, memfd_create, shmget, msgget, add_key, keyctl, and the forks.
MACHINES = {
    "x86_64": _Machine(0xC000003E, 56, (41, 53, 272, 101, 319, 29, 68, 248, 250, 57, 58)),
    "aarch64": _Machine(0xC00000B7, 220, (198, 199, 97, 117, 279, 194, 186, 217, 219)),
}
_IO_URING_SETUP, _CLONE3, _MEMFD_SECRET = 425, 435, 447
_CLONE_THREAD = 0x10000
_OTHER_ABI = 0x40000000

# Classic BPF instructions, offsets into `struct seccomp_data`, and verdicts.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


def program(machine_name: str) -> bytes:
    """Each instruction is its code, how many to skip if true and if false, and its operand."""
    machine, refuse = MACHINES[machine_name], (_RETURN, 0, 0, _FAIL | errno.EPERM)
    steps = [(_LOAD, 0, 0, _ARCH), (_IF_EQUAL, 1, 0, machine.audit_arch), refuse]
    steps += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _OTHER_ABI), refuse]
    for number in (*machine.refused, _IO_URING_SETUP, _MEMFD_SECRET):
        steps += [(_IF_EQUAL, 0, 1, number), refuse]
    # A filter cannot see the flags of clone3. Told that it does not exist, libc starts threads with clone.
    steps += [(_IF_EQUAL, 0, 1, _CLONE3), (_RETURN, 0, 0, _FAIL | errno.ENOSYS)]
    steps += [(_IF_EQUAL, 0, 3, machine.clone), (_LOAD, 0, 0, _FIRST_ARGUMENT)]
    steps += [(_IF_ANY_BIT, 1, 0, _CLONE_THREAD), refuse, (_RETURN, 0, 0, _ALLOW)]
    return b"".join(struct.pack("HBBI", *step) for step in steps)
