"""Write the fixtures and scripted responses of the reconstructed studies.

    python examples/reconstructions/build.py [FOLDER]     (default: this repository's evidence/)

No model is called and nothing is scored here. The same bytes come out on every machine.
Plans and claims are not generated: they are edited in place.
"""

import json
import sys
from pathlib import Path

import episode_sets
import outage_sets
import permission_sets


def main(folder: Path) -> None:
    for module in (outage_sets, permission_sets, episode_sets):
        for name, content in module.files():
            if isinstance(content, list):
                content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in content)
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[2] / "evidence")
