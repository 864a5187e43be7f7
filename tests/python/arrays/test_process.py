"""Threads, and the end of the process."""

import pytest
import tenscale as ts
import torch
from programs import output_of


def test_python_may_exit_while_a_daemon_thread_is_in_a_call():
    code = """
        import threading, time, numpy as np, tenscale as ts
        x = np.ones((4, 500, 500), np.float32)
        def work():
            while True:
                ts.resize(x, (700, 700), axes=(1, 2))
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
        print("done")
    """
    assert [output_of(code) for _ in range(5)] == ["done"] * 5


@pytest.mark.parametrize("limit", ["1", "1,4"])
def test_omp_num_threads_limits_the_pool(limit):
    assert (
        output_of("import tenscale; print(tenscale.get_num_threads())", OMP_NUM_THREADS=limit)
        == "1"
    )


def test_a_data_loaders_worker_has_one_thread_unless_it_asks():
    def threads(**options):
        loader = torch.utils.data.DataLoader(
            [0], None, num_workers=1, collate_fn=lambda _: ts.get_num_threads(), **options
        )
        return list(loader)

    before = ts.get_num_threads()
    ts.set_num_threads(5)
    try:
        assert threads(multiprocessing_context="fork") == [1]
        ask = lambda _: ts.set_num_threads(3)  # noqa: E731
        assert threads(multiprocessing_context="fork", worker_init_fn=ask) == [3]
    finally:
        ts.set_num_threads(before)


def test_all_threads_treat_denormals_as_the_caller_does():
    code = """
        import numpy as np, tenscale as ts, torch
        x = np.full((8, 600, 600), 1e-40, np.float32)
        ts.set_num_threads(4)
        for flush in (False, True, False):
            torch.set_flush_denormal(flush)
            for array in (x, torch.from_numpy(x)) * 3:
                y = np.asarray(ts.resize(array, (500, 500), axes=(1, 2)))
                print(np.mean(y.view(np.int32) == 0))
    """
    assert output_of(code).split() == ["0.0"] * 6 + ["1.0"] * 6 + ["0.0"] * 6
