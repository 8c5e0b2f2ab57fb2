"""Records a sampled run with Python lines, idle gaps and a graph, for the tests of the exports."""

from diff_lab import variables
from jit_lab import python
from test_sampling import PRELUDE, SAMPLED

TRAINING = """from helpers import *
function("in_graph")
graph = captured(lambda stream: busy("in_graph", 400, 3, stream))
for step in range(20):
    time.sleep(0.01)
    push("forward"); busy("embed", 100, 5)
    busy("matmul", 900, 3); pop()
    push("decode"); replay(graph); pop()
    sync()
"""


def sampled_training(lab, script=TRAINING, **options):
    (lab.folder / "train.py").write_text(script)
    site = lab.folder / "site-packages"
    site.mkdir()
    (site / "helpers.py").write_text("from moments import *\n" + PRELUDE)
    options = variables(lab) | SAMPLED | options
    options["PYTHONPATH"] = f"{options['PYTHONPATH']}:{site}"
    return lab.run(*python("")[:2], "train.py", **options).folder
