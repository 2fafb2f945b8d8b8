import sys

from tests.deploy.files import DEPLOY, output_of

# In a process of its own, where nothing but the image's warm-up has run.
COLD_KERNELS = """
import gc, runpy, sys
from numba.core.dispatcher import Dispatcher
import tonewire_worker.app.replica
runpy.run_path(sys.argv[1])
kernels = [k for k in gc.get_objects() if isinstance(k, Dispatcher) and k.__module__.startswith("tonewire")]
print(len(kernels), *(kernel.__name__ for kernel in kernels if not kernel.signatures))
"""


def test_the_warm_up_reaches_every_kernel_that_the_worker_imports():
    count, *cold = output_of(sys.executable, "-c", COLD_KERNELS, DEPLOY / "image" / "warm.py").split()
    assert int(count) > 5 and not cold
