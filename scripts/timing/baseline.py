"""Times kernels of a cubin with other tools. Usage: baseline.py launch|measure CUBIN CASES_AS_JSON"""

import json
import statistics
import sys

import cupy
import numpy

mode, cubin, cases = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
module = cupy.RawModule(path=cubin)


def launcher(case):
    kernel = module.get_function(case["symbol"])
    x = cupy.asarray(numpy.random.rand(case["floats"]).astype("float32"))
    y = cupy.empty_like(x)
    return lambda: kernel((case["blocks"],), (256,), (x, y))


def measure(case, launch):
    import torch
    from triton.testing import do_bench

    medians = [1e3 * do_bench(launch, return_mode="median") for _ in range(10)]
    # The cache is cleared as Wavelint clears it, by reading.
    other = torch.zeros(64 << 20, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(100):
            other.sum()
            launch()
        torch.cuda.synchronize()
    durations = [event.device_time for event in profile.events() if case["kernel"] + "<" in event.name]
    return {"doBench": medians, "cupti": statistics.median(durations)}


if mode == "measure":
    print(json.dumps([measure(case, launcher(case)) for case in cases]))
else:
    for case in cases:
        launch = launcher(case)
        for _ in range(case["profiled"]):
            launch()
        cupy.cuda.Device().synchronize()
