"""What the commands share: their options, finding the model, and how they end."""

import argparse
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from huggingface_hub import snapshot_download

from ..bench.workload import BenchError

MODEL_FILES = ["*config.json", "model.safetensors", "tokenizer.json", "chat_template.jinja"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    result.add_argument(
        "--model",
        default="HuggingFaceTB/SmolLM2-135M-Instruct",
        help="a folder, or a name on the Hugging Face Hub",
    )
    result.add_argument("--build", type=Path, default="build", help="where make put the apps")
    return result


def model_folder(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model).resolve()
    try:
        return Path(snapshot_download(model, allow_patterns=MODEL_FILES))
    except (OSError, ValueError) as error:
        raise ValueError(f"'{model}' is not a folder, and cannot be downloaded: {error}") from None


def run_main(
    main: Callable[[argparse.Namespace, Path], bool], options: argparse.Namespace
) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        sys.exit(0 if main(options, model_folder(options.model)) else 1)
    except (BenchError, OSError, ValueError) as error:
        sys.exit(f"error: {error}")
