"""Every activity of a run that a worker serves."""

from typing import Any

from longdive.activities.evaluation.score import score_task
from longdive.activities.evaluation.tasks import load_tasks, open_task, publish_scores
from longdive.activities.lifecycle import (
    describe_checkpoint,
    end_run,
    open_run,
    read_ending,
    record_warning,
    sync_status,
)
from longdive.activities.memory.save import remember_run
from longdive.activities.reading.choose_sections import choose_sections
from longdive.activities.reading.list_parts import list_parts, take_batch
from longdive.activities.reading.look import look_at_figure
from longdive.activities.reading.read_part import give_up_part, read_part
from longdive.activities.reading.recheck_figures import list_changed_figures
from longdive.activities.refresh.new_sources import score_new_passages
from longdive.activities.refresh.plan_update import plan_update
from longdive.activities.refresh.publish import publish_refresh
from longdive.activities.refresh.recheck_sources import plan_refresh, reread_sources
from longdive.activities.refresh.table_changes import keep_summary
from longdive.activities.report.plan_draft import plan_draft
from longdive.activities.report.plan_rewrite import plan_rewrite
from longdive.activities.report.publish import publish_report
from longdive.activities.report.review import review_report
from longdive.activities.report.write import join_sections, write_sections
from longdive.activities.research.calculate import calculate
from longdive.activities.research.plan import plan_run
from longdive.activities.research.plan_follow_up import plan_follow_up
from longdive.activities.research.revise_brief import revise_brief
from longdive.activities.research.search import fetch_pages, list_web_backends, score_passages, search
from longdive.activities.research.supervise import supervise
from longdive.activities.research.survey import search_first, survey
from longdive.activities.research.take_notes import read_passages, salvage_notes
from longdive.activities.research.topics import end_topic, start_topic
from longdive.activities.revise.calculate import calculate_for_revision, count_calculations
from longdive.activities.revise.plan import (
    describe_revision,
    plan_revision,
    seeks_rows,
    steer_revision,
)
from longdive.activities.revise.plan_writing import plan_revised_draft
from longdive.activities.revise.publish import publish_revision
from longdive.activities.runtime.definition import RunActivity
from longdive.activities.solve.answer import (
    answer_problem,
    assemble_solution,
    ensure_solution,
    publish_solution,
)
from longdive.activities.solve.investigate import describe_solving, frame_problem, investigate, revise_problem
from longdive.activities.solve.plan import end_block, plan_blocks, plan_steps
from longdive.activities.solve.steps import check_step, end_step, work_on_step, write_step
from longdive.activities.solve.tools import begin_action, end_action
from longdive.activities.table.discover import add_found_rows, budget_discovery
from longdive.activities.table.find_values import (
    choose_row_sections,
    find_values_in_part,
    find_values_in_passages,
)
from longdive.activities.table.merge_candidates import merge_candidates
from longdive.activities.table.next_search import plan_next_search
from longdive.activities.table.plan import plan_table
from longdive.activities.table.preview import describe_preview
from longdive.activities.table.publish import publish_table
from longdive.activities.table.revise import revise_table
from longdive.activities.table.rows import list_open_rows, start_row
from longdive.activities.table.settle import settle_row
from longdive.activities.table.summary import plan_summary
from longdive.activities.verification.claims import extract_claims, finalize_verdicts
from longdive.activities.verification.external_report import (
    count_references,
    publish_check,
    quote_references,
    read_references,
)
from longdive.activities.verification.judge import judge_claims
from longdive.activities.verification.repair import check_repairs, plan_repairs, repair_claims

ACTIVITIES: list[RunActivity[Any, Any]] = [
    # Every run
    open_run,
    sync_status,
    end_run,
    read_ending,
    record_warning,
    describe_checkpoint,
    # Research
    survey,
    search_first,
    plan_run,
    revise_brief,
    plan_follow_up,
    plan_revision,
    steer_revision,
    describe_revision,
    seeks_rows,
    count_calculations,
    calculate_for_revision,
    plan_revised_draft,
    publish_revision,
    list_web_backends,
    search,
    fetch_pages,
    score_passages,
    start_topic,
    end_topic,
    read_passages,
    salvage_notes,
    supervise,
    calculate,
    # Reading whole sources
    list_parts,
    take_batch,
    read_part,
    give_up_part,
    choose_sections,
    look_at_figure,
    # The report
    plan_draft,
    plan_rewrite,
    write_sections,
    join_sections,
    review_report,
    publish_report,
    # Verification
    extract_claims,
    finalize_verdicts,
    judge_claims,
    plan_repairs,
    repair_claims,
    check_repairs,
    count_references,
    read_references,
    quote_references,
    publish_check,
    # Tables
    plan_table,
    revise_table,
    budget_discovery,
    merge_candidates,
    add_found_rows,
    list_open_rows,
    start_row,
    plan_next_search,
    find_values_in_passages,
    find_values_in_part,
    choose_row_sections,
    settle_row,
    describe_preview,
    plan_summary,
    publish_table,
    # Solve
    frame_problem,
    investigate,
    revise_problem,
    describe_solving,
    plan_blocks,
    plan_steps,
    end_block,
    work_on_step,
    write_step,
    check_step,
    end_step,
    begin_action,
    end_action,
    assemble_solution,
    answer_problem,
    ensure_solution,
    publish_solution,
    # Refresh
    plan_refresh,
    reread_sources,
    list_changed_figures,
    score_new_passages,
    plan_update,
    keep_summary,
    publish_refresh,
    # Memory
    remember_run,
    # Evaluation
    load_tasks,
    open_task,
    publish_scores,
    score_task,
]
