import runpy

runpy.run_module("benchmarks.refresh", run_name="__main__", alter_sys=True)
