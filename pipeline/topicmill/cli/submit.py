"""topicmill submit"""

import argparse

from topicmill.cli.flags import add_config, add_settings, configured, given
from topicmill.errors import TopicmillError
from topicmill.settings.batch import BatchSettings
from topicmill.workflows.config import read_toml


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument("--profile", metavar="FILE", help="a site's settings, as in cluster/")
    parser.add_argument("--dry-run", action="store_true", help="print the scripts, and no more")
    parser.add_argument("--wait", action="store_true", help="until the run ends; fail if it fails")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--refresh", action="store_true", help="refresh, if there is a new dump")
    what.add_argument("--overwrite", action="store_true", help="redo stages that have changed")
    add_settings(parser, BatchSettings, "the jobs, over the config's [cluster] and the profile")


def execute(args: argparse.Namespace) -> None:
    settings = configured(args)
    site = read_toml(args.profile) if args.profile else {}
    own = settings.cluster.model_dump(exclude_unset=True)
    batch = BatchSettings.parse(site.get("cluster", site) | own | given(args, BatchSettings))
    if settings.compute.scheduler:
        raise TopicmillError("the config names a scheduler, and submit starts its own. Drop one.")
    from topicmill.runtime.progress import log
    from topicmill.store.location import Location
    from topicmill.workflows.batch import submit
    from topicmill.workflows.batch.job_files import require_own
    from topicmill.workflows.batch.jobs import Order, job_folder
    from topicmill.workflows.config import wiki_of

    output = Location(settings.output).url
    batch = batch.model_copy(update={"folder": str(job_folder(output, batch))})
    order = Order(Location(args.config).url, output, batch, args.refresh, args.overwrite)
    require_own(order.folder)
    dump = None
    if args.refresh and not args.dry_run:
        from topicmill.sources.wikimedia import Dump
        from topicmill.workflows.refresh.publishing import new_offer

        if job := submit.active_job(order.folder):
            return log.info("job %s is still on this refresh", job)
        if (offer := new_offer(settings)) is None:
            return None
        dump = offer.source if isinstance(offer.source, Dump) else None
    elif not args.refresh:
        from topicmill.workflows.run import require_room, review

        require_room(settings)
        if not wiki_of(settings.source):
            review(settings, settings.source, overwrite=args.overwrite)
    order = submit.settled(order, settings, dump)
    if args.dry_run:
        for name, script in submit.scripts(order).items():
            log.info("%s:", name)
            print(script, flush=True)
        return None
    print(submit.submit(order), flush=True)
    log.info("submitted the driver. Its logs will be in %s; see `topicmill status`", order.folder)
    return submit.wait(order.folder) if args.wait else None
