import runpy

runpy.run_module("benchmarks.faults", run_name="__main__", alter_sys=True)
