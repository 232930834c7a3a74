"""Starting a run's workflow so that it gets a fair share of the workers, and can be found in Temporal."""

import hashlib
import logging
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.client import Client
from temporalio.common import Priority, SearchAttributeKey, SearchAttributePair, TypedSearchAttributes
from temporalio.service import RPCError, RPCStatusCode

MODE, OWNER = "LongdiveMode", "LongdiveOwner"

_log = logging.getLogger("longdive.temporal")


async def start_run(
    client: Client,
    workflow: str,
    run_id: str,
    *,
    mode: str,
    owner: str,
    heartbeat_seconds: float,
    **options: Any,
) -> None:
    """Children and activities inherit the fairness key, so Temporal hands out the tasks of all runs in turn."""
    fairness_key = hashlib.sha256(run_id.encode()).hexdigest()[:16]  # An id may be longer than a key can be.

    async def start(attributes: Mapping[str, str]) -> None:
        pairs = [SearchAttributePair(SearchAttributeKey.for_keyword(n), v) for n, v in attributes.items()]
        await client.start_workflow(
            workflow,
            {"run_id": run_id},
            id=run_id,
            # A dead worker's task moves after this long, and a busy worker must get through one in it.
            task_timeout=timedelta(seconds=min(max(3, heartbeat_seconds), 120)),
            priority=Priority(fairness_key=fairness_key),
            search_attributes=TypedSearchAttributes(pairs),
            **options,
        )

    async def start_searchable() -> bool:
        try:
            await start({MODE: mode, OWNER: owner})
        except RPCError as error:
            if error.status != RPCStatusCode.INVALID_ARGUMENT:
                raise
            return False
        return True

    if not (
        await start_searchable() or (await register_search_attributes(client) and await start_searchable())
    ):
        await start({})


async def register_search_attributes(client: Client) -> bool:
    """False where that is not allowed, as on Temporal Cloud, or the namespace has no room for more."""
    kinds = dict.fromkeys((MODE, OWNER), IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD)
    request = AddSearchAttributesRequest(namespace=client.namespace, search_attributes=kinds)
    try:
        await client.operator_service.add_search_attributes(request, timeout=timedelta(seconds=5))
    except RPCError as error:
        _log.info("Temporal did not register %s and %s: %s", MODE, OWNER, error.message)
        return error.status == RPCStatusCode.ALREADY_EXISTS
    return True
