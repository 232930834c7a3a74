"""The sandbox that needs no set-up: an interpreter of a subset of Python, which has no way to reach the host."""

from longdive.adapters.sandbox.outcome import (
    MAX_STREAM_BYTES,
    PRELUDE,
    TOO_MUCH_OUTPUT,
    Outcome,
    SandboxLimits,
    read_outcome,
)
from longdive.core.errors import UserActionRequired
from longdive.core.heartbeat import heartbeat

_GRACE_SECONDS = 5


class Monty:
    name = "monty"
    abilities = (
        "It is a subset of Python with math, statistics, decimal, itertools, functools, collections, random, "
        "datetime, json and re. There is no numpy, sympy, fractions, cmath, `yield` or `del`."
    )

    async def run(self, code: str, limits: SandboxLimits) -> Outcome:
        import pydantic_monty as monty

        printed, error = monty.CollectString(MAX_STREAM_BYTES), ""
        allowed = monty.ResourceLimits(
            max_feed_duration_secs=limits.seconds,
            max_total_sleep_secs=limits.seconds,
            max_memory=limits.memory_mb << 20,
        )
        heartbeat(limits.seconds + _GRACE_SECONDS)
        try:
            async with (
                monty.AsyncMonty(max_processes=1, request_timeout=limits.seconds + _GRACE_SECONDS) as pool,
                pool.checkout(limits=allowed) as session,
            ):
                await session.feed_run(PRELUDE)
                # A last expression would be copied to this process, however large it is.
                await session.feed_run(f"{code}\nNone", print_callback=printed)
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as fault:
            error = fault.display()
            if isinstance(fault.exception(), TimeoutError):
                error = limits.out_of_time
            elif isinstance(fault.exception(), MemoryError) and f"> {MAX_STREAM_BYTES} bytes" in error:
                error = TOO_MUCH_OUTPUT
        except monty.MontyCrashedError as fault:
            error = limits.out_of_time if fault.timed_out else f"The interpreter stopped: {fault}"
        except monty.MontyError as fault:
            error = str(fault)
        except FileNotFoundError:
            raise UserActionRequired(
                "The sandbox's program is missing. Reinstall pydantic-monty.", need="setup"
            ) from None
        return read_outcome(printed.output, error)
