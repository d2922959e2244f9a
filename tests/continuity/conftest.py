import sys

from support import REPO

# The benchmarks are scripts that import their neighbours by bare name.
sys.path.append(str(REPO / "bench"))
