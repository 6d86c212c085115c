import runpy

runpy.run_module("benchmarks.kernels", run_name="__main__", alter_sys=True)
