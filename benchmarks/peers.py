"""Installs a peer into its own environment under build/peers, and prints its interpreter."""

import subprocess
import sys
import venv
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "build" / "peers"
REQUIREMENTS = {
    "paddle2": ["paddlepaddle==2.6.2", "numpy<2", "protobuf<5", "setuptools"],
    "paddle3": ["paddlepaddle==3.3.1", "setuptools"],
    "torch": ["torch==2.16.0", "numpy", "onnx==1.24.0"],
    "jax": ["jax==0.10.2"],
    "onnxruntime": ["onnxruntime==1.32.0"],
    "visualdl": ["visualdl==2.5.3", "setuptools<80"],
}


def interpreter(peer: str) -> Path:
    """The Python that has `peer`. It is installed first, unless that was done before."""
    home = FOLDER / peer
    python, receipt = home / "bin" / "python", home / "requirements.txt"
    wanted = "\n".join(REQUIREMENTS[peer])
    if not receipt.exists() or receipt.read_text() != wanted:
        print(f"Installing {REQUIREMENTS[peer][0]} into {home}", file=sys.stderr)
        venv.create(home, with_pip=True, clear=True, symlinks=True)
        pip = [str(python), "-m", "pip", "--disable-pip-version-check", "install", "--quiet"]
        subprocess.run([*pip, *REQUIREMENTS[peer]], stdout=sys.stderr, check=True)
        receipt.write_text(wanted)
    return python


if __name__ == "__main__":
    print(interpreter(sys.argv[1]))
