"""`beamfactory submit`, `status` and `verify`."""

import time
from datetime import timedelta

import click

import beamfactory
from beamfactory.cli.stages import (
    STAGES,
    address_option,
    device_option,
    load_for,
    require_factory_extra,
    study_options,
)
from beamzoo.cli.tables import print_facts, print_rows
from beamzoo.errors import BeamzooError

_JOBS_API = "Ray's dashboard, as http://127.0.0.1:8265."
_FAULTS_SHOWN = 20


@click.command("submit")
@study_options
@click.option("--address", required=True, metavar="URL", help=_JOBS_API)
@click.option("--stage", type=click.Choice(list(STAGES)), default="run", help="Stop after this stage.")
@click.option("--detach", is_flag=True, help="Print the job's name and leave, rather than follow its log.")
@device_option
def submit(
    study: str, out: str, overrides: tuple[str, ...], address: str, stage: str, detach: bool, device: str
) -> None:
    """Run STUDY on a Ray cluster as a job, with this machine's code."""
    require_factory_extra()
    from beamfactory.cluster import jobs

    job = jobs.submit(load_for(stage, study, overrides), out, address, stage, device)
    click.echo(job)
    click.echo(f"The job goes on if you leave. To end it: ray job stop --address {address} {job}", err=True)
    if not detach:
        jobs.follow(job, address, lambda text: click.echo(text, nl=False))


@click.command("status")
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--address", metavar="URL", help=f"List the jobs submitted here: {_JOBS_API}")
def status(folder: str | None, address: str | None) -> None:
    """Show what is done, running, pending and failed in the run folder DIR."""
    if folder is None and address is None:
        raise click.UsageError("Give a run folder, or --address, or both.")
    require_factory_extra()
    if address is not None:
        _print_jobs(address)
    if folder is not None:
        _print_journals(folder)


def _print_jobs(address: str) -> None:
    from beamfactory.cluster.jobs import list_jobs

    rows = [
        {
            "job": str(job.submission_id),
            "state": job.status.value.lower(),
            "out": job.metadata["beamfactory_out"],
        }
        for job in list_jobs(address)
        if job.metadata
    ]
    if rows:
        print_rows(rows)
    else:
        click.echo(f"No study has been submitted to {address}.")


def _print_journals(folder: str) -> None:
    from beamfactory.journal import read_journals
    from beamfactory.storage import locate

    entries = read_journals(locate(folder))
    if not entries:
        click.echo(f"No study has started in {folder}.")
    for entry in entries:
        age = timedelta(seconds=max(round(time.time() - entry["updated"]), 0))
        advice = (
            "Its driver was killed or cut off. Run it again to resume." if entry["state"] == "lost" else ""
        )
        facts = {"study": entry["study"], "stage": entry["stage"], "state": f"{entry['state']}, {age} ago"}
        click.echo()
        print_facts(facts | ({"cause": cause} if (cause := entry["error"] or advice) else {}))
        print_rows(
            [
                {"work": work} | {state: f"{count:,}" for state, count in counts.items()}
                for work, counts in entry["work"].items()
            ]
        )


@click.command("verify")
@click.argument("folder", metavar="DIR")
@click.option("--rebuild", is_flag=True, help="Simulate the bad shards again.")
@address_option
@device_option
def verify(folder: str, rebuild: bool, address: str | None, device: str) -> None:
    """Check every shard of a run folder or a dataset against its checksum."""
    require_factory_extra()
    verdicts = beamfactory.verify(folder, rebuild, address, device)
    for verdict in verdicts:
        shards = len(verdict.store.recipe.shards_for(verdict.rows))
        click.echo(
            f"{verdict.store.path.name}: {shards - len(verdict.faults):,} of {shards:,} shards are sound."
        )
        for shard, fault in [*verdict.faults.items()][:_FAULTS_SHOWN]:
            click.echo(f"  Shard {shard} {fault}.")
        if verdict.short:
            click.echo("  An array's zarr.json is missing, damaged or out of date.")
    if all(verdict.sound for verdict in verdicts):
        return
    bad = sum(len(verdict.faults) for verdict in verdicts)
    if not rebuild:
        raise BeamzooError(f"{folder} is damaged or unfinished, in {bad:,} shard(s). --rebuild mends it.")
    click.echo(f"Rebuilt {bad:,} shard(s).")


COMMANDS = [submit, status, verify]
