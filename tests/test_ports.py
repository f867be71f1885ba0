import subprocess
import sys

from tests.support.process import free_port

_TAKE = "from tests.support.process import free_port; print(*(free_port() for _ in range(20)))"


def test_a_port_that_nothing_has_bound_yet_is_not_given_out_again():
    ours = [free_port() for _ in range(20)]
    theirs = subprocess.check_output([sys.executable, "-c", _TAKE], text=True).split()
    assert len({*ours, *map(int, theirs)}) == 40
