"""A run's stage, and how long the work that is planned for it should take at the pace that it has had."""

import heapq
import math
import time
from collections.abc import Sequence
from statistics import fmean

from longdive.core.pace import Call, CallPace, OpenTopic, WorkPace
from longdive.core.reading.parts import parts_at_once
from longdive.core.report.section_plan import SHORT_REPORT_WORDS
from longdive.core.runs import RunRecord, RunStage, RunStatus
from longdive.core.table.progress import is_of_a_row
from longdive.core.text.words import word_count
from longdive.store.drafts import Writing
from longdive.store.ledger import Attempt
from longdive.store.solutions import Chain

# Assumptions, for work of which the run has done none yet. docs/steering.md states them.
_STEPS_A_TOPIC, _STEPS_A_ROW, _STEPS_A_BLOCK, _CALLS_A_SOLVED_STEP = 3, 2, 2, 3
_TOKENS_A_WORD, _WORDS_A_CLAIM, _TOKENS_A_VERDICT, _CLAIMS_A_CALL = 1.6, 20, 25, 30
_OPENING_WORDS, _WORDS_A_SOLVED_STEP, _DECISION_TOKENS = 200, 100, 200
_SEARCH_SECONDS, _BETWEEN_CALLS_SECONDS = 2, 0.5
_SECTIONS_AT_ONCE = 8
_LEAST_SHARE = 0.2  # Work that is overdue is not taken to end at once.


def stage_of(run: RunRecord, status: RunStatus, writing: Writing, work: WorkPace) -> RunStage | None:
    if run.kind.has_tasks:
        return None
    if writing.is_published:
        return "finishing"
    if not run.kind.searches:
        return "checking"
    if not writing.brief or (run.kind.revises and not status.brief):
        return "planning"
    has_draft = bool(writing.key) and not writing.is_outdated
    if run.kind.solves and not (has_draft and writing.is_joined):
        return "solving" if writing.chain else "researching"
    if has_draft and writing.due:
        return "revising" if writing.is_rewrite else "writing"
    if has_draft and not writing.is_verified:
        return "checking"
    if any(map(is_of_a_row, work.open)) or (not has_draft and _rows_left(status) and not work.open):
        return "filling"
    if work.open or (not has_draft and _queued(status)):
        return "researching"
    if has_draft:
        if _is_to_be_rewritten(run, writing):
            return "revising"
        return "reviewing" if _is_reviewed(run) and not writing.review else "finishing"
    if work.is_calculating and not writing.key:
        return "calculating"
    if run.kind.repeats_parent and not status.rows and not work.topic_seconds:
        return "researching"
    return (
        "supervising" if run.kind.supervised and work.topic_seconds and not work.is_supervised else "writing"
    )


def seconds_left(
    run: RunRecord, status: RunStatus, writing: Writing, work: WorkPace, attempts: Sequence[Attempt]
) -> int | None:
    """None when there is nothing to go on. `attempts` are the run's latest."""
    calls = [attempt for attempt in attempts if not attempt.is_search]
    answered = [attempt for attempt in calls if attempt.state == "answered"]
    if not (answered and writing.brief):
        return None
    # The first call also pays for loading the provider's library.
    answered = [attempt for attempt in answered if attempt.number > 1] or answered
    waited = max((time.time() - one.started_at for one in calls if one.state == "open"), default=0)
    by_writer = [one for one in answered if one.model == run.setup.models.get("final_report")]
    estimate = _Estimate(run, status, writing, work, _pace(answered), _pace(by_writer or answered), waited)
    if (seconds := estimate.seconds()) is None:
        return None
    allowed = (run.settings.max_minutes or math.inf) * 60 - run.worked_seconds
    return max(1, round(min(seconds, allowed)))


def _pace(attempts: Sequence[Attempt]) -> CallPace:
    return CallPace(
        [
            Call(
                one.key.partition("/")[0],
                (one.ended_at or one.started_at) - one.started_at,
                one.output_tokens,
            )
            for one in attempts
        ]
    )


def _rows_left(status: RunStatus) -> int:
    return status.rows.total - status.rows.done if status.rows else 0


def _queued(status: RunStatus) -> int:
    return sum(one.state == "queued" for one in status.researchers)


def _is_reviewed(run: RunRecord) -> bool:
    return not (run.kind.solves or run.kind.tabulates or run.kind.keeps_report)


def _is_to_be_rewritten(run: RunRecord, writing: Writing) -> bool:
    review = writing.review
    return review is not None and review.has_objections and review.retry_count < run.settings.max_retries


def _rest(seconds: float, passed: float) -> float:
    return max(seconds - passed, seconds * _LEAST_SHARE)


class _Estimate:
    def __init__(
        self,
        run: RunRecord,
        status: RunStatus,
        writing: Writing,
        work: WorkPace,
        calls: CallPace,
        writer: CallPace,
        waited: float,
    ) -> None:
        self._run, self._status, self._writing, self._work = run, status, writing, work
        self._calls, self._writer, self._waited = calls, writer, waited  # For the oldest call in flight.
        self._now, self._at_once = run.worked_seconds, run.settings.max_concurrent_research_units

    def seconds(self) -> float | None:
        run, writing, stage = self._run, self._writing, self._status.stage
        has_draft = bool(writing.key) and not writing.is_outdated
        if stage == "finishing":
            return _BETWEEN_CALLS_SECONDS
        if stage in ("checking", "reviewing"):
            unchecked = [one.section.text for one in writing.sections if one.section.claims is None]
            return _rest(self._last_check(sum(map(word_count, unchecked))), self._waited)
        if run.kind.solves:
            return self._solving(writing.chain) if writing.chain and has_draft else None
        if has_draft and writing.due:
            calls = [(one.wave, one.values.get("words") or one.output_tokens / 2) for one in writing.due]
            return self._report(calls, self._waited)
        if (research := self._research()) is None or not (calls := self._planned_calls()):
            return None
        return research + self._report(calls, 0)

    def _research(self) -> float | None:
        run, status, work = self._run, self._status, self._work
        if status.steering_last_command == "finish":
            return 0
        topics = [topic for id, topic in work.open.items() if not is_of_a_row(id)]
        rows = [topic for id, topic in work.open.items() if is_of_a_row(id)]
        queued, supervising = _queued(status), self._calls.of("supervise") or self._call(_DECISION_TOKENS)
        if run.kind.tabulates and (topics or queued or not status.rows or status.stage == "supervising"):
            return None  # Its rows are still being searched for.
        if len(rows) > _rows_left(status):
            return None  # A steer has opened rows again, and no event says how many.
        if status.stage == "supervising":
            return _rest(supervising, self._waited)
        steps = 1 if run.kind.single_pass else min(_STEPS_A_TOPIC, run.settings.max_react_tool_calls)
        seconds = self._side_by_side(topics, queued, work.topic_seconds, steps)
        is_supervised = run.kind.supervised and (topics or queued) and not self._writing.review
        return seconds + self._rows(rows) + (supervising if is_supervised else 0)

    def _rows(self, rows: Sequence[OpenTopic]) -> float:
        left, ended = _rows_left(self._status), self._work.rows
        if min(len(ended), left) >= 3 * self._at_once:  # Their rate has the time between two rows in it too.
            return (self._now - ended[0][0]) / (len(ended) + len(rows) / 2) * (left - len(rows) / 2)
        return self._side_by_side(rows, left - len(rows), [end - began for began, end in ended], _STEPS_A_ROW)

    def _side_by_side(
        self, running: Sequence[OpenTopic], queued: int, finished: Sequence[float], steps: int
    ) -> float:
        """Until the last has ended, if each that waits takes the place of the next to end."""
        timed = [seconds for _, seconds in self._work.steps]
        step = fmean(timed) if timed else self._calls.usual_seconds + _SEARCH_SECONDS
        usual = fmean(finished) if finished else steps * step

        def rest(topic: OpenTopic) -> float:
            if not topic.parts_left:
                return max(usual - (self._now - topic.began), _rest(step, self._now - topic.stepped))
            at_once, passed = parts_at_once(self._run.settings), self._now - topic.reading_since
            if topic.parts_read >= at_once:
                return passed / topic.parts_read * topic.parts_left
            a_part = self._calls.of("read_part") or self._calls.usual_seconds
            return _rest(math.ceil((topic.parts_read + topic.parts_left) / at_once) * a_part, passed)

        ends = sorted([*map(rest, running), *[0.0] * (self._at_once - len(running))])
        turns, last = divmod(queued, len(ends))
        for _ in range(last):
            heapq.heapreplace(ends, ends[0] + usual)
        return max(ends) + turns * usual

    def _solving(self, chain: Chain) -> float:
        timed = [seconds for id, seconds in self._work.steps if id in chain.tasks]
        step = (
            fmean(timed)
            if timed
            else _CALLS_A_SOLVED_STEP * (self._calls.usual_seconds + _BETWEEN_CALLS_SECONDS)
        )
        ends, total = dict[str, float](), 0.0
        for block in chain.approach.blocks:
            tasks = chain.tasks[block.id]
            steps = sum(task.id not in chain.solved for task in tasks)
            own = step * (_STEPS_A_BLOCK if steps and tasks == [block] and not block.one_step else steps)
            if own and (topic := self._work.open.get(block.id)):
                own += _rest(step, self._now - topic.stepped) - step
            ends[block.id], total = own + max((ends[id] for id in block.after), default=0), total + own
        solving = max([total / self._at_once, *ends.values()])
        answer = self._call(_DECISION_TOKENS) if self._run.settings.precision_answer else 0
        return solving + answer + self._last_check(_WORDS_A_SOLVED_STEP * len(chain.planned))

    def _planned_calls(self) -> list[tuple[int, float]]:
        """The wave and the words of each call that the report should take. Empty if that cannot be known yet."""
        run, brief, outline = self._run, self._writing.brief, self._writing.outline
        if not brief or run.kind.keeps_report:
            return []
        planned = 0 if run.kind.tabulates else sum(section.words for section in outline)
        words = min(planned or brief.most_words or run.kind.report_words, run.kind.most_words)
        words = run.settings.report_words or words
        if words <= SHORT_REPORT_WORDS or len(outline) < 2 or run.kind.tabulates:
            return [(0, words)]
        shares = [section.words / planned if planned else 1 / len(outline) for section in outline]
        calls = [(int(one.sums_up), words * share) for one, share in zip(outline, shares, strict=True)]
        return [*calls, (2, _OPENING_WORDS)]

    def _report(self, calls: Sequence[tuple[int, float]], passed: float) -> float:
        """Each wave is written and then checked. The last is checked beside the review."""
        seconds, waves = 0.0, sorted({wave for wave, _ in calls})
        for wave in waves:
            words = [own for its_wave, own in calls if its_wave == wave]
            turns = math.ceil(len(words) / min(_SECTIONS_AT_ONCE, 2 * self._at_once))
            writing = self._writer.seconds(max(words) * _TOKENS_A_WORD) + _BETWEEN_CALLS_SECONDS
            if wave == waves[-1]:
                seconds += turns * writing + self._last_check(sum(words))
            else:
                seconds += turns * (writing + self._check(max(words)))
            if wave == waves[0]:
                seconds -= writing - _rest(writing, passed)
        return seconds

    def _check(self, words: float) -> float:
        verdicts = min(words / _WORDS_A_CLAIM, _CLAIMS_A_CALL)
        judging = self._calls.of("judge") or self._call(verdicts * _TOKENS_A_VERDICT)
        repairing = self._calls.of("repair")
        return judging + (repairing + self._call(_TOKENS_A_VERDICT) if repairing else 0)

    def _last_check(self, words: float) -> float:
        is_due = _is_reviewed(self._run)
        review = (self._calls.of("review") or self._call(_DECISION_TOKENS)) if is_due else 0
        return max(self._check(words) if words else 0, review) + _BETWEEN_CALLS_SECONDS

    def _call(self, output_tokens: float) -> float:
        return self._calls.seconds(output_tokens) + _BETWEEN_CALLS_SECONDS
