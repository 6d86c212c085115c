import runpy

runpy.run_module("benchmarks.models", run_name="__main__", alter_sys=True)
