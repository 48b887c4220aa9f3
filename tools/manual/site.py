"""Builds the manual's site with MkDocs."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

# The pages link to files all over the repository, so that they also read well there. MkDocs takes only one
# folder, which must not hold its output. So these are copied into one, under the same paths.
LINKED = (
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
    "docs/**/*.md",
    "docs/*.ipynb",
    "docs/site.css",
    "examples/*.*",
    "results/*.*",
    "nature_dqn/published/README.md",
    "tests/data/*/README.md",
)


def build_site(root: Path, out: Path) -> int:
    """Return the exit status. A broken link fails the build."""
    with TemporaryDirectory() as scratch:
        config = Path(shutil.copy(root / "docs" / "mkdocs.yml", scratch))
        for pattern in LINKED:
            for file in root.glob(pattern):
                copy = config.parent / "pages" / file.relative_to(root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy)
        build = "build", "--strict", "--config-file", str(config), "--site-dir", str(out)
        return subprocess.run([sys.executable, "-m", "mkdocs", *build]).returncode
