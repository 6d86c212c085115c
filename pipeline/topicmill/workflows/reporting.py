"""What follows training: every document's shares, and the report."""

from collections.abc import Sequence

from topicmill.queries.explorer import Explorer, explore
from topicmill.report.page import default_path, recipe_of, write_report
from topicmill.runtime.current import workers_for
from topicmill.runtime.progress import log
from topicmill.settings.compute import ComputeSettings
from topicmill.store.location import Location
from topicmill.store.runs import stage_path
from topicmill.store.sidecars import folder_of


def finish_run(folder: str, models: Sequence[str], compute: ComputeSettings) -> None:
    """Store the shares of each of `models`, and write the report, where those are not current."""
    with workers_for(compute) as workers:
        for model in models:
            explore(model, stage_path(folder, "corpus")).store_shares(workers)
        log.info("report: %s", Location.shown(write_report(folder)))


def refresh_report(explorer: Explorer) -> None:
    """Write again the reports that lie in their usual places, as after naming topics."""
    model = explorer.path or ""
    for run in (folder_of(model), None):
        if recipe_of(default_path(run, model)):
            write_report(run or model)
