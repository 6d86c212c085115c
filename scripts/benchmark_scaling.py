import runpy

runpy.run_module("benchmarks.scaling", run_name="__main__", alter_sys=True)
