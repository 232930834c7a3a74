"""The worker that `--detach` leaves behind. It reads its configuration from stdin."""

import os
import pickle
import sys


async def serve(pickled: bytes, run_id: str) -> None:
    from longdive.client.hosting import host
    from longdive.client.outputs import keep_outputs
    from longdive.client.session import Session

    session = Session(pickle.loads(pickled), print)
    try:
        run = await session.use(lambda store: store.runs.get(run_id))
        session.keep("outputs", run_id, keep_outputs(session, run_id))
        await host(session, run, while_asking=False)
    finally:
        await session.close()


if __name__ == "__main__":
    given = sys.stdin.buffer.read()
    if os.fork() == 0:  # The parent ends here, so that whoever started it has no child to wait for.
        import asyncio

        asyncio.run(serve(given, sys.argv[1]))
