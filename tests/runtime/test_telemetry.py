"""Traces, metrics and logs, as a collector, Prometheus and a log reader get them."""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as otlp_grpc

from longdive.activities.runtime.stretches import StoredStretches
from longdive.adapters.telemetry import Telemetry
from longdive.adapters.telemetry.targets import trace_targets
from longdive.core.config import load_config
from longdive.core.errors import UsageError
from longdive.core.runs import RunSetup
from tests.runtime.test_faults import SOON, angles, first  # noqa: F401
from tests.scripted_model import error
from tests.support.loopback import Loopback, Response
from tests.support.postgres import free_port
from tests.support.runs import QUESTION, process_variables, until

PRICED = {"model": "openai:gpt-4o-mini", "mode": "quick", "out": False}


@pytest.fixture
def collector():
    with Loopback(lambda _: Response()) as server:
        yield server


def spans_in(bodies):
    requests = [otlp.ExportTraceServiceRequest.FromString(body) for body in bodies]
    return [span for one in requests for part in one.resource_spans for span in part.scope_spans[0].spans]


def attributes(span):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in span.attributes}


@pytest.mark.usefixtures("angles")
@pytest.mark.slow
async def test_a_run_that_waited_is_two_linked_traces_with_all_tokens_and_cost(new_client, model, collector):
    names = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_EXPORTER_OTLP_HEADERS": "X-Team=a%20b"}
    model.on("read", first(1, error(401, "invalid_api_key")))
    async with new_client(**names) as client:
        run = await client.start(QUESTION, **PRICED)
        assert (await run.result()).waiting_for == "key"
    async with new_client(**names) as client:
        result = await (await (await client.attach(run.id)).resume()).result()

    assert {(sent.path, sent.headers["x-team"]) for sent in collector.requests} == {("/v1/traces", "a b")}
    spans = spans_in(sent.body for sent in collector.requests)
    by_id = {span.span_id: span for span in spans}
    assert (len(by_id), len({span.trace_id for span in spans})) == (len(spans), 2)
    before, after = (span for span in spans if not span.parent_span_id)
    assert [attributes(root)["longdive.status"] for root in (before, after)] == ["waiting", "complete"]
    assert [link.span_id for link in after.links] == [before.span_id]

    def line(span):
        return [*(line(by_id[span.parent_span_id]) if span.parent_span_id else []), span.name]

    lines = [line(span) for span in spans]
    assert lines.count(["longdive quick", "Researcher", "read_passages", "chat gpt-4o-mini"]) == 2
    calls = [attributes(span) for span in spans if span.name.startswith("chat")]
    assert [call["error.type"] for call in calls if "error.type" in call] == ["rejected"]
    assert sum(call.get("gen_ai.usage.total_tokens", 0) for call in calls) == sum(
        c.tokens for c in model.calls
    )
    cost = sum(call.get("gen_ai.usage.cost", 0) for call in calls)
    assert 0 < cost == pytest.approx(result.usage.cost_usd, abs=1e-6)
    assert b"pump" not in b"".join(sent.body for sent in collector.requests).replace(run.id.encode(), b"")


@pytest.mark.usefixtures("angles")
async def test_langsmith_gets_the_trace_and_on_request_the_prompts(new_client, model, collector):
    names = {"LANGSMITH_TRACING": "true", "LANGSMITH_API_KEY": "lsv2-key", "LANGSMITH_PROJECT": "pumps"}
    async with new_client(LANGSMITH_ENDPOINT=collector.url, trace_prompts=True, **names) as client:
        result = await (await client.start(QUESTION, **PRICED)).result()

    sent = {
        (one.path, one.headers["x-api-key"], one.headers["langsmith-project"]) for one in collector.requests
    }
    assert sent == {("/otel/v1/traces", "lsv2-key", "pumps")}
    spans = [attributes(span) for span in spans_in(one.body for one in collector.requests)]
    calls = [span for span in spans if span["langsmith.span.kind"] == "llm"]
    assert {(call["gen_ai.prompt.1.content"], call["gen_ai.completion.0.content"]) for call in calls} == {
        (call.prompt, call.reply) for call in model.calls
    }
    assert all(json.loads(call["langsmith.usage_metadata"])["total_cost"] > 0 for call in calls)
    assert [span["output.value"] for span in spans if span.get("input.value") == QUESTION] == [result.report]


@pytest.mark.slow
@pytest.mark.usefixtures("angles")
async def test_a_private_runs_trace_has_its_calls_and_none_of_its_text(new_client, collector, tmp_path):
    (offer := tmp_path / "offer.md").write_text("# Offer\n\nThe quokka heat pump is worth 4,711 euros.\n")
    async with new_client(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, trace_prompts=True) as client:
        result = await (await client.start("Is the quokka heat pump worth it?", docs=offer)).result()

    sent = b"".join(one.body for one in collector.requests)
    assert "4,711" in result.report and b"gen_ai.usage" in sent
    assert b"quokka" not in sent and b"4,711" not in sent


@pytest.fixture
def traced(store, collector, monkeypatch):
    """Makes a worker's telemetry for LangSmith. `hours` is how far the clock has been put forward."""
    now, now_ns = time.time, time.time_ns

    def worker():
        names = {"LANGSMITH_TRACING": "true", "LANGSMITH_API_KEY": "k", "LANGSMITH_ENDPOINT": collector.url}
        return Telemetry(load_config(environment=names), StoredStretches(store))

    worker.hours = 0
    monkeypatch.setattr(time, "time", lambda: now() + worker.hours * 3600)
    monkeypatch.setattr("opentelemetry.sdk.trace.time_ns", lambda: now_ns() + worker.hours * 3600 * 10**9)
    store.runs.create("run", "deep", "Why?", "queue", RunSetup())
    return worker


def step(telemetry, store):
    with telemetry.activity(store.runs.get("run"), "run/topic", "Researcher", "read"):
        pass
    telemetry.traces._sweep()
    telemetry.traces._provider.force_flush()


def test_two_workers_trace_days_of_work_in_stretches_that_langsmith_takes(traced, store, collector):
    ages, workers = [], [traced(), traced()]

    def note_ages(request):
        ages.extend(time.time() - span.start_time_unix_nano / 1e9 for span in spans_in([request.body]))
        return Response()

    collector.respond = note_ages
    for traced.hours in range(0, 40, 4):
        for telemetry in workers:
            step(telemetry, store)
    store.events.change_status("run", "wait", "waiting")
    for telemetry in workers:
        step(telemetry, store)
    traced.hours += 24 * 7
    store.events.change_status("run", "resume", "running")
    step(workers[0], store)
    for telemetry in workers:
        telemetry.close()

    spans = spans_in(sent.body for sent in collector.requests)
    parents = {span.span_id: span for span in spans}
    roots = [span for span in spans if not span.parent_span_id]
    assert max(ages) < 24 * 3600
    assert len(parents) == len(spans) and len(roots) == len({span.trace_id for span in spans}) == 5
    assert [root.links[0].span_id for root in roots[1:]] == [root.span_id for root in roots[:-1]]
    researchers = [parents[span.parent_span_id] for span in spans if span.name == "read"]
    assert [(span.name, parents[span.parent_span_id] in roots) for span in researchers] == [
        ("Researcher", True)
    ] * 23


def test_a_span_that_was_open_through_days_of_sleep_does_not_cost_its_batch(traced, store, collector):
    step(telemetry := traced(), store)
    traced.hours = 50
    collector.requests.clear()
    step(telemetry, store)
    telemetry.close()

    spans = spans_in(sent.body for sent in collector.requests)
    assert sorted(span.name for span in spans) == ["Researcher", "longdive deep", "read"]
    assert all(time.time() - span.start_time_unix_nano / 1e9 < 3600 for span in spans)


def test_a_sampled_run_goes_over_grpc_whole_or_not_at_all(store, monkeypatch):
    bodies = []

    class Collector(otlp_grpc.TraceServiceServicer):
        def Export(self, request, context):
            bodies.append(request.SerializeToString())
            return otlp.ExportTraceServiceResponse()

    otlp_grpc.add_TraceServiceServicer_to_server(Collector(), server := grpc.server(ThreadPoolExecutor(1)))
    url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0.5")
    names = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}
    telemetry = Telemetry(load_config(environment=names), StoredStretches(store))
    for number in range(40):
        run = store.runs.create(f"run{number}", "deep", "Why?", "queue", RunSetup())
        with telemetry.activity(run, run.id, "Research", "plan_run"):
            pass
    telemetry.close()
    server.stop(0)

    traces = [span.trace_id for span in spans_in(bodies)]
    assert 0 < len(set(traces)) < 40
    assert {traces.count(trace) for trace in traces} == {2}


@pytest.mark.usefixtures("angles")
async def test_prometheus_and_the_json_log_tell_of_a_run(new_client, model, capfd):
    model.on("plan", first(1, error(429, "rate_limit_exceeded", SOON)))
    address = f"127.0.0.1:{free_port()}"
    client = new_client(metrics_address=address, log_format="json")

    def total(name):
        text = urlopen(f"http://{address}/metrics").read().decode()
        return sum(map(float, re.findall(rf"^{name}\S* (\S+)$", text, re.M)))

    async with client.serving():
        result = await (run := await client.start(QUESTION, **PRICED)).result()
        await until(lambda: total('longdive_runs_total{.*status="complete"'))

    assert total("longdive_tokens_total") == sum(call.tokens for call in model.calls)
    assert total('longdive_model_calls_total{.*outcome="rejected"') == 1
    assert total("longdive_cost_microdollars_total") == pytest.approx(result.usage.cost_usd * 1e6, abs=5)
    assert total('longdive_model_call_seconds_bucket{.*le="320"') == result.usage.calls
    assert total("temporal_activity_schedule_to_start_latency_count") > 0
    lines = [json.loads(line) for line in capfd.readouterr().err.splitlines()]
    assert {line["run_id"] for line in lines if "Planned" in line["message"]} == {run.id}
    assert not run.log_path.exists()


@pytest.mark.parametrize("taken", [True, False])
async def test_an_address_that_cannot_serve_metrics_is_refused(new_client, web, taken):
    address = web.url.removeprefix("http://") if taken else "everywhere"
    with pytest.raises(UsageError, match="LONGDIVE_METRICS_ADDRESS"):
        async with new_client(metrics_address=address).serving():
            pass


@pytest.mark.parametrize(
    ("names", "fix"),
    [
        ({"LANGSMITH_TRACING": "true"}, "LANGSMITH_API_KEY"),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "collector:4318"}, "http://"),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1", "OTEL_EXPORTER_OTLP_PROTOCOL": "udp"}, "grpc"),
    ],
)
def test_tracing_that_cannot_work_is_refused(names, fix):
    with pytest.raises(UsageError, match=fix):
        trace_targets(names)
    assert trace_targets(names | {"OTEL_SDK_DISABLED": "true"}) == []


def test_a_key_alone_turns_nothing_on_and_nothing_is_loaded():
    code = (
        "import sys, longdive.worker as w; from longdive.adapters.telemetry import Telemetry;"
        "Telemetry(w.load_config(), None); print([name for name in sys.modules if 'opentelemetry' in name])"
    )
    environment = process_variables({"LANGSMITH_API_KEY": "lsv2-key"})
    assert subprocess.check_output([sys.executable, "-P", "-c", code], env=environment, text=True) == "[]\n"
