"""A version on the Hugging Face Hub is one commit and a tag."""

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError

from beamfactory.publishing.release import DATASET_FILE, Release, free_tag, tag_taken
from beamzoo.errors import BeamzooError, InputError
from beamzoo.models import huggingface
from beamzoo.models.config import CARD_FILE, NotAModelError
from beamzoo.models.stored import log

CONFLICT, STALE_PARENT = 409, 412


def publish(release: Release, to: str, tag: str | None, public: bool) -> str:
    repo = to.removeprefix(huggingface.SCHEME)
    if release.kind == "dataset":
        repo = repo.removeprefix("datasets/")
    if "/" not in repo:
        if release.name is None:
            raise InputError(f"A dataset needs a repository's name: --to {to}/NAME.")
        repo = f"{repo}/{release.name}"
    address = f"{huggingface.SCHEME}{'datasets/' if release.kind == 'dataset' else ''}{repo}"
    with huggingface.connect(address) as (api, _):
        api.create_repo(repo, repo_type=release.kind, private=not public, exist_ok=True)
        try:
            return f"{address}@{_commit_and_tag(api, release, repo, address, tag, public)}"
        except HfHubHTTPError as error:
            if error.response.status_code in (CONFLICT, STALE_PARENT):
                raise BeamzooError(f"Someone else published to {address} meanwhile. Publish again.") from None
            raise


def _commit_and_tag(
    api: HfApi, release: Release, repo: str, address: str, tag: str | None, public: bool
) -> str:
    kind = release.kind
    head = api.repo_info(repo, repo_type=kind)
    if public and head.private:
        log.warning("%s exists and stays private; change that in its settings on the Hub.", address)
    refs = api.list_repo_refs(repo, repo_type=kind)
    if tag in [branch.name for branch in refs.branches]:
        raise tag_taken(f"{address}@{tag}")
    tags = {ref.name: ref.target_commit for ref in refs.tags}
    new_tag = free_tag(tag, tags, address)
    present = {
        name for name in api.list_repo_files(repo, repo_type=kind, revision=head.sha) if name[0] != "."
    }
    if present - {CARD_FILE} and not _holds_same(release, address, head.sha, present):
        raise InputError(f"{address} holds something other than this {kind}. Publish to another repository.")
    operations: list[CommitOperationAdd | CommitOperationDelete] = [
        *(CommitOperationAdd(name, path) for name, path in release.files.items()),
        *(CommitOperationDelete(name) for name in sorted(present - release.files.keys())),
    ]
    commit = api.create_commit(
        repo, operations, commit_message=f"Publish {new_tag}", repo_type=kind, parent_commit=head.sha
    ).oid
    # Unchanged files make no new commit.
    if tag is None and (same := [name for name, target in tags.items() if target == commit]):
        return same[-1]
    api.create_tag(repo, tag=new_tag, revision=commit, repo_type=kind)
    return new_tag


def _holds_same(release: Release, address: str, commit: str | None, present: set[str]) -> bool:
    if release.kind == "dataset":
        return DATASET_FILE in present
    try:
        return huggingface.find(address, commit).config.name == release.name
    except NotAModelError:
        return False
