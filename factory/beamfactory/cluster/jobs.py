"""Studies as Ray jobs, which go on when the machine that submitted them leaves."""

import asyncio
import json
import logging
import os
import shlex
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ray.exceptions import AuthenticationError
from ray.job_submission import JobDetails, JobStatus, JobSubmissionClient

from beamfactory.cluster.session import TOKEN_HELP, authenticating, shipped_code
from beamfactory.devices import checked_device
from beamfactory.storage import locate
from beamzoo.devices import AUTO
from beamzoo.errors import BeamzooError, InputError
from beamzoo.readers.reading import scan_files

if TYPE_CHECKING:
    from beamfactory import DatasetStudy, Study

_STUDY_FILE = "study.yaml"
_TALKATIVE = ("ray", "ray.dashboard.modules.dashboard_sdk", "ray.dashboard.modules.job.sdk")


def submit(
    study: "Study | DatasetStudy", out: str, address: str, stage: str = "run", device: str = AUTO
) -> str:
    """Send a study, its measured scans and this machine's code to the Jobs API. Returns the job's name."""
    folder = locate(out)
    if not folder.protocol and not Path(out).is_absolute():
        raise InputError(
            f"The output folder {out!r} means nothing on a cluster. Give s3://BUCKET/PATH, or the absolute "
            "path of a folder that every node mounts."
        )
    command = ["python", "-m", "beamfactory", stage, _STUDY_FILE, "--out", str(folder), "--address", "auto"]
    command += ["--device", checked_device(device)]
    with tempfile.TemporaryDirectory() as parcel, _client(address) as client, shipped_code() as code:
        pack_study(study, Path(parcel))
        return client.submit_job(
            entrypoint=shlex.join(command),
            submission_id=f"{study.tag}-{uuid.uuid4().hex[:6]}",
            runtime_env=code | {"working_dir": parcel},
            metadata={"beamfactory_out": str(folder)},
        )


def pack_study(study: "Study | DatasetStudy", folder: Path) -> None:
    """The study with every default and override written out, beside copies of its measured scans."""
    values = study.model_dump(mode="json")
    for number, scan in enumerate(getattr(study, "measured", ())):
        scan.read()  # An unreadable scan is reported here, not in the job's log.
        samples, description = scan_files(scan.file, scan.parameters.get("description"))
        packed = values["measured"][number]
        packed["file"] = shutil.copyfile(samples, folder / f"scan-{number}{samples.suffix}").name
        if description:
            packed["parameters"]["description"] = shutil.copyfile(description, folder / f"{number}.yaml").name
    (folder / _STUDY_FILE).write_text(json.dumps(values, indent=1, ensure_ascii=False), encoding="utf-8")


def follow(job: str, address: str, show: Callable[[str], Any]) -> None:
    """Pass on the job's log until it ends, and fail if it did."""

    async def relay(client: JobSubmissionClient) -> None:
        async for text in client.tail_job_logs(job):
            show(text)

    with _client(address) as client:
        asyncio.run(relay(client))
        details = client.get_job_info(job)
    if not details.status.is_terminal():
        raise BeamzooError(f"The log of job {job} broke off. The job goes on: see `beamfactory status`.")
    if details.status != JobStatus.SUCCEEDED:
        cause = (details.message or "").partition("last available logs")[0].strip(" ,\n")
        raise BeamzooError(f"Job {job} {details.status.value.lower()}. {cause}")


def list_jobs(address: str) -> list[JobDetails]:
    """The studies submitted to a cluster, the latest last."""
    with _client(address) as client:
        jobs = [job for job in client.list_jobs() if "beamfactory_out" in (job.metadata or {})]
    return sorted(jobs, key=lambda job: job.start_time or 0)


@contextmanager
def _client(address: str) -> Iterator[JobSubmissionClient]:
    if not address.startswith(("http://", "https://")):
        raise InputError(
            f"The address {address!r} must be that of Ray's dashboard, as http://127.0.0.1:8265."
        )
    for name in _TALKATIVE:
        logging.getLogger(name).setLevel(logging.ERROR)
    with authenticating():
        # Ray would let either override the address. They come back when the block ends.
        os.environ.pop("RAY_ADDRESS", None)
        os.environ.pop("RAY_API_SERVER_ADDRESS", None)
        try:
            yield JobSubmissionClient(address)
        except AuthenticationError:
            raise BeamzooError(f"The Ray cluster at {address} refused access. {TOKEN_HELP}") from None
        except BrokenPipeError:
            raise
        except (ConnectionError, RuntimeError) as error:
            raise BeamzooError(f"Ray's Jobs API at {address}: {error}") from None
