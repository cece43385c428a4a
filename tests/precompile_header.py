"""Has CmdStan precompile Stan's header, which conda's build leaves out. The compiler then finds it by itself.

That takes as long as one program and 1 GB, and saves a third of each. So it pays only where every program is compiled.
"""

import subprocess
import sys
from pathlib import Path

from eightstep.engine.toolchain import activate

folder = activate()
if folder.is_relative_to(Path(sys.prefix)):  # A CmdStan from elsewhere is not ours to change.
    header = "--eval=.SECONDEXPANSION:", "--eval=header: $$(PRECOMPILED_MODEL_HEADER)", "header"
    subprocess.run(["make", "--silent", "PRECOMPILED_HEADERS=true", *header], cwd=folder, check=True)
