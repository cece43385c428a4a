"""Writes release.json: the parameters that version 0.1.0 gives for each config of its manual.

python make_release.py CLONE FOLDER, where CLONE has commit cccdcb0 checked out. The results stay in FOLDER.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

clone, work = (Path(argument).resolve() for argument in sys.argv[1:])


def blocks(page):
    return re.findall(r"^```yaml\n(.*?)^```", (clone / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


configs = {
    path.stem: path.read_text() for path in [clone / "config/config.yaml", *clone.glob("config/examples/*.yaml")]
}
tutorial = blocks("tutorial.md")
start = max(place for place, text in enumerate(tutorial) if text.startswith("title:"))
configs |= {"reference": blocks("config.md")[0], "tutorial": "".join(tutorial[start:])}

found = {}
for name, text in sorted(configs.items()):
    config, folder = yaml.safe_load(text), work / name
    config["data"]["path"] = Path(config["data"]["path"]).name
    config.pop("predict", None)
    folder.mkdir(parents=True)
    for file in (clone / "config/data" / config["data"]["path"], clone / "config/examples/height.stan"):
        shutil.copy(file, folder)
    (folder / "eightstep.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    subprocess.run([clone / "run"], cwd=folder, check=True)
    tables = {
        model: pd.read_csv(folder / f"results/models/{model}/summary.csv", index_col=0) for model in config["models"]
    }
    parameters = {
        model: {row.Index: f"{row.mean:.6g} {row.mcse_mean:.3g} {row.sd:.4g}" for row in table.itertuples()}
        for model, table in tables.items()
    }
    found[name] = {"config": json.dumps(config), "mean mcse sd": parameters}
Path(__file__).with_name("release.json").write_text(json.dumps(found, indent=1) + "\n")
