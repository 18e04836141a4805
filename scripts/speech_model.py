"""Puts a Whisper model for the tests, or those named, in a cache outside the checkout, once.

It takes the ready-made model if the hub serves it. A mirror may have only OpenAI's own weights;
those are converted in an environment that is thrown away, because the converter needs PyTorch.
"""

import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import platformdirs

TEST_SIZE = "tiny"

_CONVERTER = ("torch==2.13.0", "transformers<6")
_COPIED = ("tokenizer.json", "preprocessor_config.json")


def folder(size: str = TEST_SIZE) -> Path:
    return platformdirs.user_cache_path("claudex-tests") / f"whisper-{size}"


def fetch(size: str, model: Path) -> bool:
    # Here, because the tests import this file only for `folder`.
    from faster_whisper.utils import _MODELS
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(_MODELS[size], local_dir=model)
    except OSError as error:
        print(f"No ready-made model ({type(error).__name__}), so converting one", file=sys.stderr)
        return False
    return True


def convert(size: str, model: Path, environment: Path) -> None:
    if not environment.exists():
        wanted = (*_CONVERTER, f"ctranslate2=={version('ctranslate2')}")
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        install = ("install", "--quiet", "--no-compile", *wanted)
        subprocess.run([environment / "bin/pip", *install], check=True)
    options = ("--force", "--quantization", "int8", "--copy_files", *_COPIED)
    source = ("--model", f"openai/whisper-{size}", "--output_dir", str(model))
    subprocess.run([environment / "bin/ct2-transformers-converter", *source, *options], check=True)


def main(sizes: list[str]) -> None:
    folder().parent.mkdir(parents=True, exist_ok=True)
    # Beside its place, so that a model appears there whole or not at all.
    with tempfile.TemporaryDirectory(dir=folder().parent) as scratch:
        for size in sizes:
            if folder(size).exists():
                continue
            print(f"Getting the speech model {size} into {folder(size)}", file=sys.stderr)
            model = Path(scratch, size)
            if not fetch(size, model):
                convert(size, model, Path(scratch, "converter"))
            model.rename(folder(size))


if __name__ == "__main__":
    main(sys.argv[1:] or [TEST_SIZE])
