"""The two small models of semantic recall: where they are kept, and the one command that fetches them."""

from __future__ import annotations

import os

from relight.state import files
from relight.state.errors import RelightError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from relight.state.config import Config
    from relight.state.project import Project

REPOSITORIES = {
    "embedder": "sentence-transformers/all-MiniLM-L6-v2",
    "reranker": "cross-encoder/ms-marco-MiniLM-L6-v2",
}
NEEDS_EXTRA = "semantic recall needs the extra: install relight[semantic], then run `relight init`"


def models_folder(project: Project, config: Config) -> str:
    """Where the models are kept. On the mount by default, since a restart takes $HOME and its caches."""
    chosen = config["memory"].get("models") or os.environ.get("RELIGHT_MODELS")
    return project.path(os.path.expanduser(chosen)) if chosen else project.state("models")


def model_file(folder: str, role: str) -> str:
    return os.path.join(folder, f"{role}.1.onnx")


def tokenizer_file(folder: str, role: str) -> str:
    return os.path.join(folder, f"{role}.1.tokenizer.json")


def are_present(folder: str) -> bool:
    return all(os.path.exists(model_file(folder, role)) for role in REPOSITORIES)


def download(project: Project, config: Config) -> Iterator[str]:
    """The only use of the network in memory. Yields a line of progress before each model."""
    import tempfile

    try:
        from huggingface_hub import hf_hub_download

        from relight.state.recall.convert import to_onnx
    except ImportError:
        raise RelightError(NEEDS_EXTRA) from None
    project.make_state_dir()
    folder = models_folder(project, config)
    # The default folder is also the sign that the runtime on the mount must carry the extra.
    for needed in (folder, project.state("models")):
        files.make_folders(needed, root=project.root)
    for role, repository in REPOSITORIES.items():
        yield f"Fetching {repository} (90 MB)"
        with tempfile.TemporaryDirectory() as scratch:
            try:
                for name in ("config.json", "tokenizer.json", "model.safetensors"):
                    hf_hub_download(repository, name, local_dir=scratch)
            except Exception as error:  # The hub raises its HTTP library's errors, whichever that is.
                raise RelightError(f"could not fetch {repository}: {error}") from None
            tokenizer = files.read_bytes(os.path.join(scratch, "tokenizer.json")) or b""
            files.write_atomic(tokenizer_file(folder, role), tokenizer)
            files.write_atomic(model_file(folder, role), to_onnx(scratch))
    yield f"The models are in {project.relative(folder)}."
