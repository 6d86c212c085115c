import runpy

runpy.run_module("benchmarks.cluster", run_name="__main__", alter_sys=True)
